include("$ENV{GFXFORGE_PREFIX}/share/cmake/Torch/TorchConfigVersion.cmake")
