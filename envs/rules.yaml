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
    conda: [torchaudio]
    when: cuda-or-cpu-build
    action: replace
    package: torchaudio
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
  - pypi: [torchaudio]
    conda: [torchaudio]
    action: keep
    package: torchaudio
    reason: it must come from the same place as ROCm PyTorch, as PyPI's build does not load without CUDA
  - pypi: [pytorch-triton, pytorch-triton-rocm]
    action: replace
    package: triton-rocm
    cuda_only: false
    reason: PyTorch's Triton has had another name since 2.10
  - pypi: [triton, triton-rocm]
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
    otherwise: cucim-rocm
    reason: cuCIM is CUDA-only; AMD's port of it is hipCIM
  - pypi: [cupy-cuda*]
    conda: [cupy, cupy-core]
    action: replace
    package: amd-cupy
    otherwise: cupy-rocm
    reason: that build of CuPy is CUDA-only
  - pypi: [cupy]
    action: keep
    package: amd-cupy
    reason: its source builds for ROCm with CUPY_INSTALL_USE_HIP=1
  - pypi: [amd-hipcim]
    conda: [hipcim]
    action: keep
    package: hipcim
    otherwise: cucim-rocm
    placeholder: true
    reason: it must come from AMD's index, as PyPI has an empty placeholder of this name
  - pypi: [amd-cupy]
    action: keep
    package: amd-cupy
    otherwise: cupy-rocm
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

  # CPU builds of the same code. A lock takes one only where the env accepts it.
  - pypi: [onnxruntime-gpu]
    action: replace
    package: onnxruntime-migraphx
    with: onnxruntime
    same_version: true
    on_cpu: true
    reason: that build is CUDA-only; in this one, ask for MIGraphXExecutionProvider
  - pypi: [faiss-gpu, faiss-gpu-cu*]
    conda: [faiss-gpu]
    action: replace
    with: faiss-cpu
    on_cpu: true
    reason: that build is CUDA-only; this one runs on the CPU
  - pypi: [paddlepaddle-gpu]
    action: replace
    with: paddlepaddle
    on_cpu: true
    reason: that build is CUDA-only; this one runs on the CPU
  - pypi: [tensorflow-gpu, tf-nightly-gpu]
    conda: [tensorflow-gpu]
    action: replace
    with: tensorflow
    on_cpu: true
    reason: that build is for CUDA; this one runs on the CPU, and AMD's is tensorflow-rocm

  # Mistakes that pip refuses too
  - pypi: [sklearn]
    action: replace
    with: scikit-learn
    cuda_only: false
    reason: that name is retired, and no longer installs
  - pypi: [python, pkg-resources]
    action: drop
    cuda_only: false
    reason: PyPI has no such distribution

  # Other channels' names for what we or conda-forge have
  - conda: [pytorch-scatter]
    action: replace
    with: torch-scatter
    cuda_only: false
    reason: that build is tied to another PyTorch; gfxforge builds this one for ROCm
  - conda: [pytorch-cluster]
    action: replace
    with: torch-cluster
    cuda_only: false
    reason: that build is tied to another PyTorch; gfxforge builds this one for ROCm
  - conda: [pytorch-sparse]
    action: replace
    with: torch-sparse
    cuda_only: false
    reason: that build is tied to another PyTorch; gfxforge builds this one for ROCm
  - conda: [flash-attn]
    action: replace
    with: flash-attn-rocm
    reason: that build is tied to CUDA PyTorch; gfxforge has this one, with the Triton back end
  - conda: [flash-attn-rocm]
    action: keep
    reason: it is gfxforge's build
  - conda: [pyg]
    action: replace
    with: pytorch_geometric
    cuda_only: false
    reason: that build is tied to another PyTorch; this is conda-forge's name for it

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
  - pypi: [flash-attn, mamba-ssm, mmcv, mmcv-full, detectron2, pytorch3d, torch-cluster, torch-sparse, torch-spline-conv]
    when: cuda-build
    action: replace
    same_version: true
    reason: that wheel is for CUDA, so installing will compile it from source, which can take hours
  - pypi: [flash-attn]
    action: keep
    reason: "`gfxforge lock` supplies one release, with its Triton back end; any other is compiled, which can take hours"
  - pypi: [deepspeed]
    action: keep
    reason: it supports ROCm, and `gfxforge lock` supplies one release with its fused optimisers prebuilt
  - pypi: [xformers]
    action: keep
    reason: it supports ROCm, but PyPI's wheel has kernels for CUDA alone, so its memory-efficient attention will fail
  - pypi: [bitsandbytes]
    action: keep
    reason: it supports ROCm, though it may have to be built from source
  - pypi: [gputil]
    action: keep
    reason: it installs, but it asks nvidia-smi and so will find no GPU; AMD's counterpart is amdsmi
  - pypi: [ctranslate2, faster-whisper]
    action: keep
    reason: PyPI's CTranslate2 has kernels for CUDA alone, so it works with device="cpu" only
  - pypi: [torchcodec]
    action: keep
    releases: {"==2.10.*": "==0.10.*", ">=2.11": ">=0.12,<0.14"}
    libraries: [ffmpeg <9]
    reason: it decodes on the CPU; of PyPI's releases, only some load with this PyTorch and without CUDA
  - pypi: [torchtext]
    action: keep
    reason: it is discontinued, and its binary wheels load only with PyTorch 2.3 or older
  - pypi: [warp-lang]
    action: keep
    reason: Warp compiles its kernels for CUDA or the CPU alone, so it fails on tensors that are on an AMD GPU

  # Wheels that link to a desktop's libraries
  - pypi: [opencv-python, opencv-contrib-python]
    action: keep
    libraries: [libgl, libglib]
    reason: it links to OpenGL and GLib, which a node may lack; `gfxforge lock` adds them
  - pypi: [open3d, open3d-cpu]
    action: keep
    libraries: [libgl, libegl, libidn2, libudev1, libusb, xorg-libx11]
    reason: it runs on the CPU, and links to OpenGL and libusb, which a node may lack; `gfxforge lock` adds them

  # Extras that bring CUDA in
  - pypi: [monai]
    action: keep
    drop_extras: [cucim, cupy, nni, onnx-graphsurgeon, polygraphy, pynvml]
    reason: some of its extras, all among them, need CUDA-only packages; the envs monai-all and monai-wsi do not
  - pypi: [jax, jaxlib, tensorflow, spacy, thinc, optimum, optimum-onnx, infinity-emb]
    action: keep
    drop_extras: [cuda*, and-cuda, onnxruntime-gpu, tensorrt]
    reason: it runs without the extras that need CUDA

  # CUDA-only as published. A line that names a repository or a folder stays.
  - pypi: [vllm, sglang, sgl-kernel]
    action: drop
    builds_from_source: true
    reason: PyPI's build is CUDA-only, and importing it will fail until you install its makers' ROCm build
  - pypi: [flashinfer, flashinfer-*]
    action: drop
    builds_from_source: true
    reason: its kernels are CUDA-only, and importing it will fail; AMD's port is amd-flashinfer
  - pypi: [transformer-engine, transformer-engine-*]
    action: drop
    builds_from_source: true
    reason: PyPI's build is CUDA-only, and importing it will fail until you build AMD's fork of it
  - pypi: [fbgemm-gpu, fbgemm-gpu-genai]
    action: drop
    builds_from_source: true
    reason: PyPI's build is CUDA-only, and importing it will fail until you install the one on PyTorch's ROCm index
  - conda: [xformers, flash-attn-*]
    action: drop
    reason: its conda builds are tied to CUDA PyTorch, so code that imports it without a fallback will fail

  # CUDA-only
  - pypi: [tinycudann, tiny-cuda-nn, nvdiffrast]
    action: drop
    reason: its kernels are written for NVIDIA's GPUs alone, so code that imports it will fail
  - pypi: [kvikio, kvikio-cu*, libkvikio*]
    conda: [kvikio, libkvikio]
    action: drop
    reason: it reads through NVIDIA's GPUDirect Storage, so code that imports it will fail
  - pypi: [nvidia-nccl-*]
    action: drop
    dispensable: true
    reason: it is CUDA-only; ROCm PyTorch brings RCCL
  - pypi: [nvidia-ml-py, nvidia-ml-py3, pynvml, py3nvml, gpustat, nvitop]
    conda: [nvidia-ml-py, nvidia-ml, pynvml, gpustat, nvitop]
    action: drop
    dispensable: true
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

# Distributions that install the same files. `filter` warns of a list with two of a kind.
clashes:
  - [onnxruntime, onnxruntime-gpu, onnxruntime-migraphx, onnxruntime-rocm, onnxruntime-openvino, onnxruntime-training]
  - [triton, triton-rocm, pytorch-triton*]
  - [cupy, cupy-cuda*, cupy-rocm-*, amd-cupy]
  - [cucim, cucim-cu*, amd-hipcim]
  - [opencv-python, opencv-python-headless, opencv-contrib-python, opencv-contrib-python-headless]
  - [tensorflow, tensorflow-cpu, tensorflow-rocm]
  - [pillow, pillow-simd]
  - [mmcv, mmcv-full, mmcv-lite]

# They use NVIDIA's GPUs, or none, so the verdict of a lock lists them as running on the CPU.
cpu_only:
  [onnxruntime, faiss-cpu, paddlepaddle, tensorflow, tensorflow-cpu, jaxlib, ctranslate2, xgboost, catboost, mxnet,
   warp-lang, open3d, torchcodec]

# Index URLs, find-links pages and conda channels, by regular expression.
sources:
  - match: 'download(-r2)?\.pytorch\.org/whl/(nightly/|test/)?(cu\d+|cpu)\b'
    action: replace
    index: pytorch
    reason: its builds of PyTorch cannot use an AMD GPU
  - match: '^pytorch(-nightly|-lts|-test)?(/label/.*)?$'
    action: drop
    reason: its builds of PyTorch cannot use an AMD GPU, and would hide the ROCm one
  - match: '^(xformers|pyg|rusty1s|pytorch3d|dglteam)(/|$)'
    action: drop
    reason: its builds are tied to PyTorch for CUDA
  - match: '//([^/]*[@.])?nvidia\.com(/|$)|^(nvidia|rapidsai(-nightly)?)(/|$)'
    action: drop
    reason: it serves CUDA builds
  - match: '(/|\+|%2B)cu(da)?-?1\d+\b|jax_cuda_releases'
    action: drop
    reason: it serves CUDA builds
  - match: '//(download(-r2)?\.pytorch\.org|([\w.]+\.)?(repo|pypi)\.amd\.com)/'
    action: keep
    reason: it is a vendor's index, which `gfxforge lock` leaves to the vendor layer
