# DeepSpeed reads its configuration with this, and conda-forge lacks it.
package:
  name: gfx-hjson
  version: "3.1.0"

source:
  path: sources

build:
  noarch: python
  number: ${{ number }}
  string: pyh${{ inputs }}_${{ number }}
  script: |
    "$PYTHON" -m zipfile -e hjson-*.whl "$SP_DIR"
    cp "$SP_DIR"/hjson-*.dist-info/LICENSE.txt .
  python:
    entry_points: ["hjson = hjson.tool:main"]

requirements:
  host:
    - python ${{ python }}.*
  run:
    - python >=3.11
  ignore_run_exports:
    from_package: [python]

tests:
  - package_contents:
      files:
        - site-packages/hjson/decoder.py

about:
  license: MIT OR AFL-2.1
  license_file: LICENSE.txt
  summary: Hjson for Python, from its makers' wheel
  homepage: https://github.com/hjson/hjson-py

extra:
  on_request: true
  gives_way: true
  pypi: [hjson]
