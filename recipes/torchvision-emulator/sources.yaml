version: 1
sources:
  - pypi: torchvision
    when: {torchvision_version: "0.29.1", python: "3.13"}
    file: torchvision-0.29.1-cp313-cp313-manylinux_2_28_x86_64.whl
    sha256: c1b7f92604791dd0daa566f6fcc1eea0801753a34430c3ebdf79cfab2d96904c
