package:
  name: cucim-rocm
  version: "26.6.0"

source:
  path: sources

build:
  noarch: python
  number: ${{ number }}
  string: pyh${{ inputs }}_${{ number }}
  script: |
    "$PYTHON" -m zipfile -e cucim_cu12-*.whl wheel
    "$PYTHON" "$RECIPE_DIR/port.py" wheel "$SP_DIR" "$PKG_VERSION"
    cp -r wheel/cucim_cu12-*.dist-info/licenses .

requirements:
  host:
    - python 3.12.*
  run:
    - cupy-rocm
    - lazy_loader >=0.4
    - numpy >=2.0,<3
    - python >=3.11
    - scikit-image >=0.23.2,<0.27
    - scipy >=1.11.2
  run_constraints:
    # These are all imported as cucim.
    - cucim <0.0a0
    - hipcim <0.0a0
    - libcucim <0.0a0
  ignore_run_exports:
    from_package: [python]

tests:
  - package_contents:
      files:
        - site-packages/cucim/skimage/filters/_gaussian.py

about:
  license: Apache-2.0
  license_file: licenses/
  summary: cuCIM's image processing on ROCm's CuPy, without its slide reader. It is not AMD's hipCIM
  homepage: https://github.com/rapidsai/cucim

extra:
  on_request: true
  pypi: [cucim-rocm]
