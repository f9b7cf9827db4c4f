version: 1
summary: MONAI with its `all` extra, less what needs CUDA
extends: monai
# The extra is read from MONAI's own metadata and filtered. What no conda package here brings comes from PyPI.
pip:
  - monai[all]
conda:
  - einops
  - filelock <3.12
  - fire
  - gdown
  - h5py
  - huggingface_hub
  - imagecodecs
  - jsonschema
  - matplotlib-base
  - nibabel
  - optuna
  - pandas <3
  - pillow
  - psutil
  - pydicom
  - python-lmdb
  - pytorch-ignite
  - pyyaml
  - requests
  - scikit-image
  - scipy
  - tifffile
  - torchvision
  - tqdm
  - transformers
  - zarr
