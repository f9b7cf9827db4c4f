version: 1
sources:
  - pypi: "mmcv"
    file: "mmcv-2.2.0.tar.gz"
    sha256: "ac479247e808d8802f89eadf04d4118de86bdfe81361ec5aed0cc1bf731c67c9"
