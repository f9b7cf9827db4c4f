# MONAI's own tests of its compiled layers, unchanged. 1.5.2 is the last release whose sdist has them.
# Left out: test_grid_pull.py, whose expected values are not in the sdist, and test_warp.py, which downloads its data.
version: 1
module: monai
extensions: [monai._C]
sdist:
  pypi: monai
  file: monai-1.5.2.tar.gz
  sha256: 11cba5bfaad85bbb7e95479071769a0e56f1d515646f6ee203f6d475889d3b25
tests:
  - tests/networks/layers/filtering/test_bilateral_precise.py
  - tests/networks/layers/filtering/test_bilateral_approx_cuda.py
  - tests/networks/layers/filtering/test_phl_cuda.py
  - tests/networks/layers/filtering/test_trainable_bilateral.py
  - tests/networks/layers/filtering/test_trainable_joint_bilateral.py
  - tests/networks/layers/test_lltm.py
  - tests/networks/layers/test_gmm.py
  - tests/networks/blocks/test_crf_cuda.py
wheels:
  parameterized:
    pypi: parameterized
    file: parameterized-0.9.0-py2.py3-none-any.whl
    sha256: 4e0758e3d41bea3bbd05ec14fc2c24736723f243b28d702081aef438c9372b1b
