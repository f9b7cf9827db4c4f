# vendor/onnxruntime-migraphx.yaml is AMD's build, for hardware.
package:
  name: gfx-onnxruntime-migraphx
  version: "1.27.1"

source:
  path: sources

build:
  number: ${{ number }}
  string: py${{ python | version_to_buildstring }}_h${{ inputs }}_${{ number }}
  script: |
    bsdtar -xf onnxruntime_migraphx-*.whl -C "$SP_DIR"
    cp "$SP_DIR"/onnxruntime/{LICENSE,ThirdPartyNotices.txt} .
    for file in "$SP_DIR"/onnxruntime/capi/{*.so.1.*,*_state.so,*_migraphx.so}; do
      "$BUILD_PREFIX/bin/python" older_glibc.py "$file"
      patchelf --add-needed libgfx-glibc.so "$file"
      # The provider's own names only /opt/rocm.
      patchelf --force-rpath --set-rpath '$ORIGIN:$ORIGIN/../../../..' "$file"
    done
    mkdir -p "$PREFIX/etc/gfxforge/env.d"
    echo '{"ORT_DISABLE_TELEMETRY": "1"}' > "$PREFIX/etc/gfxforge/env.d/onnxruntime.json"
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true
  python:
    skip_pyc_compilation: ["**/*.py"]

requirements:
  build:
    - libarchive
    - patchelf
    - python 3.12.*
  host:
    - python ${{ python }}.*
  run:
    - gfx-migraphx
    - numpy >=1.21.6
    - packaging
    - protobuf >=4.25.8
    - python ${{ python }}.*
    - python-flatbuffers
  run_constraints:
    # These have the same files.
    - onnxruntime <0.0a0
    - gfx-onnxruntime-cpu <0.0a0
  ignore_run_exports:
    from_package: [python, libarchive]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/onnxruntime/capi/libonnxruntime_providers_migraphx.so

about:
  license: MIT
  license_file: [LICENSE, ThirdPartyNotices.txt]
  summary: ONNX Runtime with the MIGraphX provider, from PyPI's wheel, for the emulator

extra:
  label: emulator
  on_request: true
