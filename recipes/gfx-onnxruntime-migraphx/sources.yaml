version: 1
sources:
  - bundled: src/gfxforge/formats/older_glibc.py
  - pypi: onnxruntime-migraphx
    file: onnxruntime_migraphx-1.27.1-cp312-cp312-manylinux_2_34_x86_64.whl
    sha256: 089c992442b6bff9f7786173ce6a31db111b104ae66be34d5467593951d905a4
