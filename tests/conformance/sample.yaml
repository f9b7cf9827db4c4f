# The sample that `pixi run conformance` runs on each card. A program's number says how many of its tests are drawn,
# and null is all. The numbers follow from the tests' cost, not from their results.
seed: 1
libraries:
  rocPRIM:
    packages:
      - debian: librocprim-tests
        file: librocprim-tests_7.2.4-1~exp1_amd64.deb
        sha256: df5757ea3545c1b3243ed580eb6ddf269abd346d0373d6fe6979d33e064a9aea
        sha1: 05a85dbdbeb5036e8d16dc1cf311caeed184f762
    seconds: 5
    programs:
      test_block_adjacent_difference: 20
      test_block_discontinuity: 4
      test_block_exchange: null
      test_block_histogram: 2
      test_block_load_store: null
      test_block_radix_rank: 15
      test_block_reduce: 150
      test_block_run_length_decode: 10
      test_block_scan: 100
      test_block_shuffle: 120
      test_block_sort_merge: 8
      test_hipgraph_basic: null
      test_intrinsics: null
      test_thread: null
      test_thread_algos: 50
      test_warp_exchange: null
      test_warp_load: null
      test_warp_reduce: null
      test_warp_scan: null
      test_warp_scan_disable_dpp: null
      test_warp_sort: null
      test_warp_store: null

  hipCUB:
    packages:
      - debian: libhipcub-tests
        file: libhipcub-tests_7.2.4-1~exp1_amd64.deb
        sha256: d0c9572779e7867de16499fa765979e65178ff398bb056b7c2a35bee7b70b705
        sha1: 2f3f41f517f9e2c40b0596600b90027f3eb173e6
    seconds: 5
    programs:
      test_hipcub_block_adjacent_difference: null
      test_hipcub_block_discontinuity: 8
      test_hipcub_block_exchange: null
      test_hipcub_block_load_store: 200
      test_hipcub_block_reduce: null
      test_hipcub_block_scan: 400

  rocThrust:
    packages:
      - debian: librocthrust-tests
        file: librocthrust-tests_7.2.4-1~exp1_amd64.deb
        sha256: f0df6f18bc4f67db6e9bc21a9e17f3c73412a6af2844e4f5b1599dfa5abdbdb3
        sha1: 9c2c41e2f451bb9c530007791581d91d0d042711
    framework: thrust
    arguments: [--sizes=tiny]
    # The others run on the host, or on billions of elements.
    matching: ^(?!.*(Host|Dispatch|BigIndexes))
    seconds: 5
    programs:
      test_thrust_advance: null
      test_thrust_binary_search: null
      test_thrust_constant_iterator: null
      test_thrust_dereference: null
      test_thrust_device_reference: null
      test_thrust_discard_iterator: null

  rocRAND:
    packages:
      - debian: librocrand1-tests
        file: librocrand1-tests_7.2.4-1~exp1_amd64.deb
        sha256: 8907397a9c0cef8b7faba82d0dfa9541add5e63c7e56103bb3a94b09a93f6b82
        sha1: 5e887c31911ad0dc6db0e744e5bd2305cc14673d
    needs: [gfx-rocrand]
    seconds: 5
    programs:
      test_rocrand_basic: 20
      test_rocrand_cpp_wrapper: 10
      test_rocrand_generate: 10
      test_rocrand_generate_normal: 5
      test_rocrand_generate_uniform: 10
      test_rocrand_hipgraphs: 3
      test_rocrand_kernel_lfsr113: 4
      test_rocrand_kernel_mrg: 4
      test_rocrand_kernel_philox4x32_10: 4
      test_rocrand_kernel_sobol32: 4
      test_rocrand_kernel_threefry4x64_20: 4
      test_rocrand_kernel_xorwow: 4

  rocFFT:
    packages:
      - debian: librocfft0-tests
        file: librocfft0-tests_7.2.4-1~exp1_amd64.deb
        sha256: 135988e79b2f9e341f94f9f4eea5c77e619b75c06aaa60e62f4b0d5719fc85a7
        sha1: e395ca61c2a8d36a4552cc8870e31773d2f21b6a
    needs: [gfx-rocfft, fftw]
    arguments: [--seed=1, --test_prob=0.02]
    # Up to 3 digits in one dimension, or 2 in two. Each test compiles its kernels.
    matching: vs_fftw/.*_len_(\d{1,3}|\d\d?_\d\d?)_[a-z]+_.p_batch_\d_(?!.*_CB)
    seconds: 20
    programs:
      rocfft-test: 4

  rocBLAS:
    packages:
      - debian: librocblas5-tests
        file: librocblas5-tests_7.2.4-1~exp1_amd64.deb
        sha256: a47f7c90b9d440c117876f5b1b32466cbbc53a6657f3e73ec3f510cff9b8592e
        sha1: a9d211a9a716f73027034ef58fade10edef85ef5
      - debian: librocm-smi64-7
        file: librocm-smi64-7_7.2.4-1~exp1_amd64.deb
        sha256: 65ddafb06d8d58532f3c34c1331fa03b39438d2c1cac23586ee778136758d9e5
        sha1: d02db3052af6bd0ab7ffd86f9c53963259f7c5fd
      - debian: librocblas5-tests-data
        file: librocblas5-tests-data_7.2.4-1~exp1_all.deb
        sha256: d38c0869c09bc50c58cea6761dff51e939f03077964917fffad1af9222c88733
        sha1: f73cfab387e6097a0dc816611179d9113041e8a5
    needs: [gfx-rocblas, libblas, libgfortran5]
    loads: {librocm_smi64.so.7: librocm_smi64.so.7.8}
    seconds: 20
    programs:
      rocblas-test: null
    cases:
      file: rocblas_gtest.data
      largest: 129
      functions:
        gemm(_ex)?: 50
        gemm_.*: 6
        # Those that test the host's side alone, or the test program itself.
        .*(bad_arg|logging|operators|utilities|mode|interfaces): 0
        .*_batched.*: 0
        .*: 1

  rocWMMA:
    packages:
      - debian: librocwmma-tests-validate
        file: librocwmma-tests-validate_7.2.4-1~exp1_amd64.deb
        sha256: 510b3066010ddb754a7a87f2f9898ab96de745d559298ecf9bde7a4fb1e931f9
        sha1: 44d8e89ea66791d2327da3ea19cdb28885daaada
      - debian: librocwmma-tests
        file: librocwmma-tests_7.2.4-1~exp1_amd64.deb
        sha256: 71e08130115a8202ad17e854961da7278c28c98ca0e9728ac106bbfb12bd1719
        sha1: 1de239f1e12f2b904606675a05ed0c55f486142e
    needs: [gfx-rocblas, llvm-openmp]
    seconds: 5
    programs:
      cross_lane_ops_test: null
      gemm_PGR0_LB0_MP0_SB_NC-validate: 100

  RCCL:
    packages:
      - debian: librccl1-tests
        file: librccl1-tests_7.2.4-1~exp3_amd64.deb
        sha256: 10e8d5faaae98a1f49c640df1ee6bf6f1a566821d5507baecfe8ce49d56afaba
        sha1: b25f890ea6b548cfaf0788e00eba4c17084d9d3d
    needs: [gfx-rccl]
    # Each test runs on two ranks, in one process and in two. Its own limit is 5 seconds for a collective.
    variables: {GFXFORGE_EMULATOR_DEVICES: "2", UT_MIN_GPUS: "2", UT_TIMEOUT_US: "600000000"}
    # The others stay on the host, or measure time.
    matching: ^(?!Recorder|ProxyTrace|CollTrace|.*Timing)
    seconds: 120
    programs:
      rccl-UnitTests: 12

  HSA:
    packages:
      - debian: libhsa-runtime64-tests
        file: libhsa-runtime64-tests_7.2.4+dfsg-1~exp1_amd64.deb
        sha256: cb9258623dac91aeacc6112756ac6837614e48493fa0242f9787a67203891802
        sha1: 4a8b90c230dcfef80d3dd804fa0adf79eec02498
    needs: [libhwloc, libnuma]
    never_calls: {libamd_smi.so.26: amdsmi_}  # unless it is asked to show the cards' sensors
    kernels:
      - atomicOperations_kernels.hsaco
      - dispatch_time_kernels.hsaco
      - gpuReadWrite_kernels.hsaco
      - groupMemoryDynamic_kernels.hsaco
      - test_case_template_kernels.hsaco
      - vector_copy_kernels.hsaco
    variables: {ROCRTST_KERNELS_PATH: "{folder}", GFXFORGE_EMULATOR_DEVICES: "2"}
    # The others measure time, or start the runtime two billion times.
    matching: ^(?!rocrtstPerf|.*Max_Reference_Count)
    provokes_faults: Queue_Validation
    known_failures:
      rocrtstFunc.IPC: Sharing memory between processes is not emulated.
      rocrtstFunc.VirtMemory_Interprocess_Test: Sharing memory between processes is not emulated.
      rocrtstFunc.MemoryAllocateContiguousTest: Exporting memory as a dma-buf is not emulated.
      rocrtstFunc.GroupMemoryAllocationTest: >-
        The test takes an offset into LDS from a variable that it has not set yet, and writes past the end. A card drops such writes.
    seconds: 15
    programs:
      rocrtst64: null

  MIOpen:
    packages:
      - debian: libmiopen1-tests
        file: libmiopen1-tests_7.2.4+dfsg-1_amd64.deb
        sha256: f53e47e6b6a6673c690710531501c1c6f3b94daed6d2fccd27bc823f3233216a
        sha1: 2732b9d3c20f0337f9afb03af3750d35462c5221
      - debian: libboost-atomic1.90.0
        file: libboost-atomic1.90.0_1.90.0-6.1+b1_amd64.deb
        sha256: 3ac8fad0dc296353eb60826b544d3c8e2818f3623ecca2472524d20dd155b496
        sha1: 32e3105aaed4d7265223a0cb2b574873942f3b07
        suite: sid
      - debian: libboost-filesystem1.90.0
        file: libboost-filesystem1.90.0_1.90.0-6.1+b1_amd64.deb
        sha256: 2b6229f3165ca603f4607e0aa133fa4df4af579f59c4f12a730642fff0a0558d
        sha1: 9be6732929d2b6b990e892771f7faa04251f9066
        suite: sid
    needs: [gfx-miopen, gfx-rocm-headers]
    loads:
      libboost_atomic.so.1.90.0: libboost_atomic.so.1.90.0
      libboost_filesystem.so.1.90.0: libboost_filesystem.so.1.90.0
    variables:
      MIOPEN_DEBUG_GCN_ASM_KERNELS: "0"
      MIOPEN_USER_DB_PATH: "{folder}/miopen"
      MIOPEN_CUSTOM_CACHE_DIR: "{folder}/miopen"
      ROCM_PATH: "{prefix}/rocm"  # some kernels include rocRAND's headers
    # The first case of each quick suite. Left out are large tensors, tuning, the kernels that Debian removes (those in
    # assembly, and Composable Kernel's), and those that MIOpen keeps for older cards.
    matching: ^Smoke/GPU_(?!.*(Large|Tuning|Driver|Asm|Wino|ConvBias|ConvGrp|Solver(Hip)?Implicit|SolverOcl)).*(/|_id_)0$
    known_failures:
      Smoke/GPU_FindModeTrustVerify_FP16.TrustVerifyTest/0: It loads a kernel in assembly, which Debian removes.
    seconds: 10
    programs:
      miopen_gtest: null
