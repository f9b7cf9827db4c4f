# Unmodified sdists, and what `gfxforge check` must say of each. docs/reference/corpus.md has the table.
# `tests` are pytest's arguments: the project's own tests, less those too large for an emulator.
- pypi: warp-rnnt
  file: warp_rnnt-0.7.0.tar.gz
  sha256: d50d34defc1377856bbf79b854bc2699bb87f5e48d82f5eb0151e610782d98a5
  tests: [warp_rnnt/test.py, -k, not test_calls]
  status: 0
- pypi: torchdtw
  file: torchdtw-0.4.2.tar.gz
  sha256: 62ceaf0e54e46b6250a6f507dcf266597d9a48a336caea0494e2f411614d82d9
  tests: [tests/test_stream.py, tests/test_degenerate.py, tests/test_validation.py]
  # It imports its kernels only if torch.version.cuda is set, so it would fail on an AMD GPU too.
  status: 1
  says: '\[cuda-version-guard\]: torchdtw/__init__\.py:10'
- pypi: serron
  file: serron-0.5.1.tar.gz
  sha256: a1f17e8fc0dbae7893fb5a290ddbeec867284b95db11213f1484586ff15ece98
  tests: []
  status: 3
  # Whichever file fails first.
  says: cannot translate (cuKernelSetAttribute|CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
- pypi: accelerated-scan
  file: accelerated_scan-0.3.1.tar.gz
  sha256: cb1f38993e5c81f52ecc3ed4b8060ab8ee7292beacc818f173b22341331c9c9e
  tests: [tests/test_eq.py, -k, dtype1-32-3407]
  # The backward pass masks a load at the sequence's start only, and reads up to a block past the tensor's end.
  status: 1
  says: 'accelerated_scan/scalar\.py:81, in backward_scan'
- pypi: torch-linear-assignment
  file: torch_linear_assignment-0.1.0.tar.gz
  sha256: 317566b2781a31a1253141a94d9a7cb8ece05be131741f582634ebbd791435d4
  tests: []
  status: 3
  says: '\[no-tests\]'
- pypi: liger-kernel
  file: liger_kernel-0.8.5.tar.gz
  sha256: 4e8f8f611a8ad735c37c989410d09820bb08881f131851a3967c34baa7889d66
  tests: [test/transformers/test_softmax.py, -k, shape0 or shape1]
  status: 0
- pypi: torchsort
  file: torchsort-0.1.10.tar.gz
  sha256: 416a7dd2ab88332b27e98318d7fb2e0243b9fb6f1fffcf77760d63103d70dd04
  tests: [tests, -k, device1 and 1.0 and (test_gradcheck or test_half)]
  status: 1
  says: 'isotonic_cuda\.cu:(250|288)'
- pypi: torchlpc
  file: torchlpc-0.7.2.tar.gz
  sha256: 260a765645cdf0112d3fcfcebc41d11855ac52264b3185f24068ad873b1b0be3
  tests: [tests/test_extension.py, -k, cuda]
  # Its reference is in Numba's CUDA.
  status: 3
  says: NVIDIA's own driver
- pypi: torch-discounted-cumsum
  file: torch_discounted_cumsum-1.1.0.tar.gz
  sha256: 34e6a7e10f416a7aa84e5fb4e00d6a84a0cfbb0a68bcf22a3434488360f0ea37
  tests: [tests/test.py, -k, test_precision]
  status: 0
- pypi: fast-rnnt
  file: fast_rnnt-1.3.tar.gz
  sha256: e8758e43e074daec17cbb8fd4c50026045b3b35ed88728854fdbe3590087f0a9
  tests: [fast_rnnt/python/tests/rnnt_loss_test.py, -k, basic]
  status: 0
- pypi: torch-edit-distance
  file: torch_edit_distance-0.4.0.tar.gz
  sha256: ce402efa87680f9215858d5d36e70115b2212cc09feb248a8d6e29508b98fe9c
  tests: []
  status: 0
- pypi: torch-fps
  file: torch_fps-0.6.0.tar.gz
  sha256: 8006683eed8dc0fecde2cf9eaaad0cc3e61c4722f0ce14431dd1eaae6615e7cb
  tests: [tests, -k, test_nearest_assign_nan_centroid_and_ties]
  status: 0
- pypi: adam-atan2
  file: adam_atan2-0.0.3.tar.gz
  sha256: f07faef4a6d7476ad3be6096155a35a5ecf6a3932282367f05d45158b81ff5a8
  tests: [-k, not params_shape2]
  status: 0
- pypi: stanford-stk
  file: stanford_stk-0.7.1.tar.gz
  sha256: fc46140c2572ee9c008b2ac67ee6656f63f49c1074da8aea0923fa8290702871
  tests: [stk/ops/linear_ops_test.py, -k, testLinearOps_Dsd0]
  status: 0
- pypi: optimized-transducer
  file: optimized_transducer-1.4.tar.gz
  sha256: fba52ff27b4eabe3001a52a209f91f6fbc8d1f892f70a9b40c2f214687edfdaa
  tests: [optimized_transducer/python/tests/test_cuda.py]
  # Its build downloads moderngpu from GitHub.
  status: 3
  says: '\[beyond-gfxforge\]'

# With PTX or tensor cores. `ours` is a test in corpus/, where the sdist has none that fits.
- pypi: aqlm
  file: aqlm-1.1.7.tar.gz
  sha256: ee723791b19b640294fa12621393d26e515f0248e2c4b27df8946109bf34d78c
  ours: aqlm.py
  tests: []
  options: [--gfx, gfx950]
  status: 0
- pypi: spqr-quant
  file: spqr_quant-0.2.0.tar.gz
  sha256: 11e47bb495dbb7a3d832c05a46c76bf9185542d6a466533cfe3c14c2059337c2
  ours: spqr_quant.py
  tests: []
  status: 0
- pypi: fusedtok
  file: fusedtok-2.5.0.tar.gz
  sha256: 49afb4f4a36b2fa00e2543299881fef66852683e3311e8adefa026d334cc5a5c
  tests: [tests/test_qgemm.py, tests/test_softmax.py, tests/test_rmsnorm.py, -k, not 4096 and not 1024 and not wide and not tun]
  status: 0
- pypi: pyfwht
  file: pyfwht-2.0.1.tar.gz
  sha256: ab22ffa9b7cd3d1371257f35342d3071d1703e4be88d45b9475ea3c465c5475d
  tests: [tests/test_gpu.py, -k, not performance and not very_large]
  status: 0
- pypi: morphottention
  file: morphottention-0.2.1.tar.gz
  sha256: 580343ed47707e22224a77599ee1652380afd65d67a367ff4d3467f2d65769f0
  ours: morphottention.py
  tests: []
  options: [--gfx, gfx950]
  status: 0
- pypi: torch-dwconv
  file: torch_dwconv-0.1.0.tar.gz
  sha256: 6aecb6167dfab7920a6d8e4bdd2c1d3bc38b5fa96b0cd347d55a96995b77a2c0
  ours: torch_dwconv.py
  tests: []
  status: 0
- pypi: optimum-quanto
  file: optimum_quanto-0.2.7.tar.gz
  sha256: 91b5c2dc8a9100297dc7924a93747fb77ab010784b5e1f6d0208976ba054dade
  ours: optimum_quanto.py
  tests: []
  options: [--gfx, gfx942, --as-cuda]
  status: 0
- pypi: qgemm
  file: qgemm-0.0.2.tar.gz
  sha256: db6d0d647a7cd6b4289ed69d4c68ae54161533b94c08503dafe7a54147d97c91
  tests: []
  # NVIDIA's nvcc refuses it too.
  status: 1
  says: 'int4_gemm\.cu:410: no matching constructor'
