# Named as the vendor's is, so that an env asks for one package under either runtime.
package:
  name: triton-rocm
  version: ${{ triton }}

source:
  path: sources

build:
  number: ${{ number }}
  string: emulator_py${{ python | version_to_buildstring }}_h${{ inputs }}_${{ number }}
  # The wheels in sources.yaml. Another stack does without Triton under the emulator until it has one there.
  skip: (triton ~ "-" ~ python) not in ["3.6.0-3.12", "3.7.1-3.12", "3.8.0-3.13"]
  script: |
    # Every wheel carries all backends. NVIDIA's Python stays, as Triton imports it; its programs and libraries go.
    bsdtar -xf triton-*.whl -C "$SP_DIR" --exclude 'triton/backends/nvidia/bin' --exclude 'triton/backends/nvidia/lib' \
      --exclude 'triton/backends/nvidia/include' --exclude triton/instrumentation
    sed -i -E '\,^triton/(backends/nvidia/(bin|lib|include)|instrumentation)/,d' "$SP_DIR"/triton-*.dist-info/RECORD
    x86_64-conda-linux-gnu-strip "$SP_DIR"/triton/_C/*.so
    cp "$SP_DIR"/triton-*.dist-info/licenses/LICENSE .
    # Triton compiles its launcher when it first runs. The toolkit's compiler replaces this one where it is installed.
    mkdir -p "$PREFIX/etc/gfxforge/env.d"
    echo '{"CC": "x86_64-conda-linux-gnu-gcc"}' > "$PREFIX/etc/gfxforge/env.d/triton.json"
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true
  python:
    skip_pyc_compilation: ["**/*.py"]

requirements:
  build:
    - binutils_impl_linux-64 ${{ binutils }}.*
    - libarchive
  host:
    - python ${{ python }}.*
  run:
    - gfx-runtime ${{ pytorch }}.*
    - gfx-activation
    - gcc_impl_linux-64 ${{ gcc }}.*
    - binutils_impl_linux-64 ${{ binutils }}.*
    - sysroot_linux-64 ${{ sysroot }}.*
    - python ${{ python }}.*
    - python_abi ${{ python }}.* *_cp${{ python | version_to_buildstring }}
    - libzlib
    - __glibc >=2.28
  run_constraints:
    - triton <0.0a0  # conda-forge's has the same files
  ignore_run_exports:
    from_package: [python, libarchive]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/triton/_C/libtriton.so
        - lib/python${{ python }}/site-packages/triton/backends/amd/lib/ocml.bc

about:
  license: MIT
  license_file: LICENSE
  summary: Triton from its makers' wheel, which compiles for the emulated card
  homepage: https://github.com/triton-lang/triton

extra:
  label: emulator
  pypi: [triton]
