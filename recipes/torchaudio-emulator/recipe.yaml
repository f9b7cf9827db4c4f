# For a PyTorch that conda-forge has no torchaudio for. Its wheel's libraries need CUDA, and it runs without them,
# but for rnnt_loss, forced_align and the CUDA CTC decoder.
package:
  name: torchaudio
  version: ${{ torchaudio_version }}

source:
  path: sources

build:
  number: ${{ number }}
  string: emulator_py${{ python | version_to_buildstring }}_h${{ inputs }}_${{ number }}
  skip: (torchaudio_version ~ "-" ~ python) not in ["2.11.0-3.12", "2.11.0-3.13"]  # the wheels in sources.yaml
  script: |
    bsdtar -xf torchaudio-*.whl -C "$SP_DIR" --exclude '*.so'
    cp "$SP_DIR"/torchaudio-*.dist-info/licenses/LICENSE .
    sed -i -E '/\.so,/d' "$SP_DIR"/torchaudio-*.dist-info/RECORD
    sed -i -E 's/\+cu[0-9]+/+cpu/' "$SP_DIR/torchaudio/version.py"
  python:
    skip_pyc_compilation: ["**/*.py"]

requirements:
  build:
    - libarchive
  host:
    - python ${{ python }}.*
  run:
    - gfx-runtime >=2.11
    - python ${{ python }}.*
  ignore_run_exports:
    from_package: [python, libarchive]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/torchaudio/transforms/__init__.py

about:
  license: BSD-2-Clause
  license_file: LICENSE
  summary: torchaudio's transforms, models and pipelines for the emulator, without its compiled operators

extra:
  label: emulator
  pypi: [torchaudio]
