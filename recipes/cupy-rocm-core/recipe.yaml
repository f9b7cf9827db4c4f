# cupy-rocm adds ROCm's libraries to it.
package:
  name: cupy-rocm-core
  version: "14.2.0"

source:
  path: sources

build:
  number: ${{ number }}
  string: py${{ python | version_to_buildstring }}h${{ inputs }}_${{ number }}
  skip: python not in ["3.12", "3.13"]
  script: |
    "$PYTHON" -m zipfile -e cupy_rocm_*.whl "$SP_DIR"
    cp -r "$SP_DIR"/cupy_rocm_*.dist-info/licenses .
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true
  python:
    skip_pyc_compilation: ["**/*.py"]

requirements:
  host:
    - python ${{ python }}.*
  run:
    - __glibc >=2.28
    - gfx-activation
    - gfx-toolkit  # CuPy asks hipcc where the headers are
    - libgcc >=14
    - libstdcxx >=14
    - numpy >=2.0,<2.6
    - python ${{ python }}.*
  run_constraints:
    # These have the same files.
    - amd-cupy <0.0a0
    - cupy <0.0a0
    - cupy-core <0.0a0
  ignore_run_exports:
    from_package: [python]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/cupy/_core/core.*.so

about:
  license: MIT
  license_file: licenses/
  summary: CuPy's own wheel for ROCm 7, without ROCm's libraries
  homepage: https://cupy.dev

extra:
  on_request: true
  pypi: [cupy-rocm-7-0]
