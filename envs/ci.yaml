version: 1
summary: What gfxforge's own tests, linters and CI run in
gpu: false
pixi: ../pixi.toml
conda:
  - actionlint
  - clang-format 22.1.0.*
  - conda
  - conda-build
  - conda-lock
  - cyclonedx-python-lib
  - filelock
  - git
  - hatchling
  - httpx
  - hypothesis
  - inline-snapshot
  - jinja2
  - jsonschema
  - micromamba
  - msgpack-python
  - mypy
  - packageurl-python
  - packaging
  - pip
  - pixi 0.69.*
  - py-rattler 0.26.*
  - pydantic
  - pyelftools
  - pytest
  - pytest-xdist
  - python 3.12.*
  - python-installer
  - python-isal
  - rattler-build 0.63.0.*
  - rich
  - ruamel.yaml
  - ruff
  - submitit
  - tomlkit
  - typer
  - unearth
  - uv
  - zstandard 0.25.*
