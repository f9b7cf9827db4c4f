version: 1
sources:
  - pypi: hjson
    file: hjson-3.1.0-py3-none-any.whl
    sha256: 65713cdcf13214fb554eb8b4ef803419733f4f5e551047c9b711098ab7186b89
