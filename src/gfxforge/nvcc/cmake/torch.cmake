# What find_package(Torch) gives of CUDA. The layer's linker adds the GPU libraries to a module that calls them.
enable_language(CUDA)
find_package(CUDAToolkit)
set(CUDA_FOUND TRUE)
set(CUDA_VERSION "$ENV{GFXFORGE_CUDA_VERSION}")
set(CUDA_INCLUDE_DIRS "$ENV{CUDA_HOME}/include")
set(TORCH_CUDA_LIBRARIES c10_cuda torch_cuda)
