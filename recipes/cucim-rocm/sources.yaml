version: 1
sources:
  # Only its Python is taken, which is the same in each of the release's wheels.
  - pypi: cucim-cu12
    file: cucim_cu12-26.6.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    sha256: 79122f47d21f53867daf4caab6371c3e40cfc06414e87d44d54b273ad825441a
