version: 1
sources:
  - pypi: "flash-attn"
    file: "flash_attn-2.8.3.post2.tar.gz"
    sha256: "d0f9f0b08a986cdeadbffcf5ec8b3a8f514366c68ad1853d3ab061bc83cc340b"
