# What `filter` and `lock` do with a dependency. The first rule that matches decides, and a name with no rule stays.
# An envs/rules.yaml in the current directory comes before this one.
version: 1

packages:
  # PyTorch
  - pypi: [torch]
    conda: [pytorch]
    when: cuda-or-cpu-build
    action: replace
    package: pytorch
    reason: that build of PyTorch cannot use an AMD GPU
  - conda: [pytorch-gpu, pytorch-cpu]
    action: replace
    package: pytorch
    cuda_only: false
    reason: it selects a build of PyTorch that cannot use an AMD GPU
  - pypi: [torchvision]
    conda: [torchvision]
    when: cuda-or-cpu-build
    action: replace
    package: torchvision
    reason: that build of torchvision cannot use an AMD GPU
  - pypi: [torchaudio]
    when: cuda-or-cpu-build
    action: replace
    with: torchaudio
    index: pytorch
    reason: that build of torchaudio does not load beside ROCm PyTorch
  - pypi: [torch]
    conda: [pytorch]
    action: keep
    package: pytorch
    reason: "`gfxforge lock` supplies the ROCm build; other installers need the vendor's index, or they take a CUDA one"
  - pypi: [torchvision]
    conda: [torchvision]
    action: keep
    package: torchvision
    reason: it must come from the same place as ROCm PyTorch
  - pypi: [triton, triton-rocm, pytorch-triton-rocm]
    conda: [triton-rocm]
    action: keep
    package: triton-rocm
    reason: Triton has an AMD backend, though ROCm PyTorch pins one version of it
  - conda: [triton, torchtriton]
    action: replace
    package: triton-rocm
    reason: this conda package is built against CUDA
  - conda: [pytorch-cuda, pytorch-mutex, cpuonly]
    action: drop
    cuda_only: false
    reason: it selects a build of PyTorch that cannot use an AMD GPU

  # Ports by AMD
  - pypi: [cucim, cucim-cu*]
    conda: [cucim, libcucim]
    action: replace
    package: hipcim
    reason: cuCIM is CUDA-only; AMD's port of it is hipCIM
  - pypi: [cupy-cuda*]
    conda: [cupy, cupy-core]
    action: replace
    package: amd-cupy
    reason: that build of CuPy is CUDA-only
  - pypi: [cupy]
    action: keep
    package: amd-cupy
    reason: its source builds for ROCm with CUPY_INSTALL_USE_HIP=1
  - pypi: [amd-hipcim]
    conda: [hipcim]
    action: keep
    package: hipcim
    placeholder: true
    reason: it must come from AMD's index, as PyPI has an empty placeholder of this name
  - pypi: [amd-cupy]
    action: keep
    package: amd-cupy
    placeholder: true
    reason: it must come from AMD's index, as PyPI has an empty placeholder of this name
  - pypi: [onnxruntime-ep-migraphx]
    action: keep
    placeholder: true
    reason: it must come from AMD's index, as PyPI has an empty placeholder of this name
  - pypi: [rocm, rocm-sdk-*, amd-torch-device-*, amd-torchvision-device-*]
    action: keep
    placeholder: true
    reason: it must come from AMD's index, as PyPI has at most an empty placeholder of this name

  # CPU builds of the same code
  - pypi: [onnxruntime-gpu]
    action: replace
    with: onnxruntime
    same_version: true
    reason: that build is CUDA-only; this one runs on the CPU, and the conda package onnxruntime-migraphx is AMD's
  - pypi: [faiss-gpu, faiss-gpu-cu*]
    conda: [faiss-gpu]
    action: replace
    with: faiss-cpu
    reason: that build is CUDA-only; this one runs on the CPU

  # Look-alikes
  - pypi: [nvtx]
    conda: [nvtx, nvtx-c]
    action: keep
    reason: it only marks ranges for a profiler, and runs anywhere
  - pypi: [tritonclient]
    action: keep
    drop_extras: [cuda]
    reason: it is a network client, and only its cuda extra needs NVIDIA's libraries
  - pypi: [nvidia-sphinx-theme]
    action: keep
    reason: it is a theme for documentation
  - pypi: [flash-attn, xformers, bitsandbytes, deepspeed]
    action: keep
    reason: it supports ROCm, though it may have to be built from source

  # Extras that bring CUDA in
  - pypi: [monai]
    action: keep
    drop_extras: [cucim, cupy, nni, onnx-graphsurgeon, polygraphy, pynvml]
    reason: some of its extras, all among them, need CUDA-only packages; the envs monai-all and monai-wsi do not
  - pypi: [jax, jaxlib, tensorflow, spacy, thinc, optimum, optimum-onnx, infinity-emb]
    action: keep
    drop_extras: [cuda*, and-cuda, onnxruntime-gpu, tensorrt]
    reason: it runs without the extras that need CUDA

  # CUDA-only
  - pypi: [nvidia-ml-py, nvidia-ml-py3, pynvml, py3nvml, gpustat, nvitop]
    conda: [nvidia-ml-py, nvidia-ml, pynvml, gpustat, nvitop]
    action: drop
    reason: it queries NVIDIA's driver; AMD's counterpart is amdsmi
  - pypi: [cuda-pathfinder]
    action: drop
    cuda_only: false
    reason: it only looks for NVIDIA's libraries
  - pypi: [nni]
    action: drop
    cuda_only: false
    reason: it needs nvidia-ml-py, which queries NVIDIA's driver
  - pypi: [tensorrt, tensorrt-*, torch-tensorrt, torch2trt, polygraphy, onnx-graphsurgeon]
    conda: [tensorrt, libnvinfer*, polygraphy, onnx-graphsurgeon]
    action: drop
    reason: it belongs to TensorRT, which is CUDA-only; AMD's counterpart is MIGraphX
  - pypi: [nvidia-nvimgcodec*, pynvvideocodec, cvcuda*]
    conda: [nvimgcodec, libnvimgcodec*, libnvjpeg*, libnvtiff*]
    action: drop
    reason: it decodes on NVIDIA GPUs only
  - pypi: [cudf, cuml, cugraph, rmm, dask-cuda, dask-cudf]
    conda: [rapids, cudf, cuml, cugraph, cuvs, rmm, librmm, libcudf, libcuml, dask-cuda, dask-cudf]
    action: drop
    reason: it belongs to RAPIDS, which is CUDA-only
  - pypi:
      - nvidia-*
      - "*-cu1[0-9]"
      - "*-cu1[0-9][0-9]"
      - "*-cuda1[0-9]*"
      - cuda-bindings
      - cuda-cccl
      - cuda-core
      - cuda-python
      - cuda-toolkit
      - numba-cuda
      - nvmath-python
      - pycuda
      - scikit-cuda
    conda:
      - cuda
      - cuda-*
      - cudatoolkit*
      - cudnn
      - cusparselt
      - cutensor
      - libcublas*
      - libcudnn*
      - libcudss*
      - libcufft*
      - libcufile*
      - libcurand*
      - libcusolver*
      - libcusparse*
      - libnpp*
      - libnvfatbin*
      - libnvjitlink*
      - libnvshmem*
      - magma-cuda*
      - nccl
      - nsight-*
      - numba-cuda
      - nvcc*
      - nvidia-*
      - pycuda
    action: drop
    reason: it is CUDA-only

  - pypi: ["*"]
    conda: ["*"]
    when: cuda-build
    action: replace
    same_version: true
    reason: that build is for CUDA; without its pin you get another, which may run on the CPU

# Index URLs, find-links pages and conda channels, by regular expression.
sources:
  - match: 'download\.pytorch\.org/whl/(nightly/|test/)?(cu\d+|cpu)\b'
    action: replace
    index: pytorch
    reason: its builds of PyTorch cannot use an AMD GPU
  - match: '^pytorch(-nightly)?$'
    action: drop
    reason: its builds of PyTorch cannot use an AMD GPU, and would hide the ROCm one
  - match: '//([^/]*[@.])?nvidia\.com(/|$)|^(nvidia|rapidsai(-nightly)?)(/|$)'
    action: drop
    reason: it serves CUDA builds
  - match: '(/|\+|%2B)cu(da)?-?1\d+\b|jax_cuda_releases'
    action: drop
    reason: it serves CUDA builds
  - match: '//(download\.pytorch\.org|([\w.]+\.)?(repo|pypi)\.amd\.com)/'
    action: keep
    reason: it is a vendor's index, which `gfxforge lock` leaves to the vendor layer
