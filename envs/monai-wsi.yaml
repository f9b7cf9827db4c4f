version: 1
summary: MONAI with the readers for whole-slide images
extends: monai
conda:
  - imagecodecs
  - openslide
  - pillow
  - tifffile
where_available:
  - hipcim
pip:
  # conda-forge has no build of it for the stacks' Python.
  - openslide-python
