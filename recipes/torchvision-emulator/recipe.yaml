# For a PyTorch that conda-forge has no torchvision for. It publishes no sdist, and its wheel's libraries need CUDA.
package:
  name: torchvision
  version: ${{ torchvision_version }}

source:
  path: sources

build:
  number: ${{ number }}
  string: emulator_py${{ python | version_to_buildstring }}_h${{ inputs }}_${{ number }}
  skip: (torchvision_version ~ "-" ~ python) not in ["0.29.1-3.13"]  # the wheels in sources.yaml
  script: |
    bsdtar -xf torchvision-*.whl -C "$SP_DIR" --exclude '*.so' --exclude torchvision.libs
    cp "$SP_DIR"/torchvision-*.dist-info/LICENSE .
    sed -i -E '/^torchvision\.libs|\.so,/d' "$SP_DIR"/torchvision-*.dist-info/RECORD
    sed -i -E 's/\+cu[0-9]+/+cpu/' "$SP_DIR/torchvision/version.py"
    cat "$RECIPE_DIR/without_operators.py" >> "$SP_DIR/torchvision/extension.py"
  python:
    skip_pyc_compilation: ["**/*.py"]

requirements:
  build:
    - libarchive
  host:
    - python ${{ python }}.*
  run:
    - gfx-runtime ${{ pytorch }}.*
    - python ${{ python }}.*
    - numpy
    - pillow >=5.3.0,!=8.3.*
  ignore_run_exports:
    from_package: [python, libarchive]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/torchvision/models/resnet.py

about:
  license: BSD-3-Clause
  license_file: LICENSE
  summary: torchvision's models, transforms and data sets for the emulator, without its compiled operators

extra:
  label: emulator
  pypi: [torchvision]
