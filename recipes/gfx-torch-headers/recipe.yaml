package:
  name: gfx-torch-headers
  version: ${{ pytorch }}

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    python "$RECIPE_DIR/hipify_headers.py"
    # conda-forge moves these out of torch/include, where a wheel has them and many a setup.py reads them.
    wheels="$PREFIX/lib/python${{ python }}/site-packages/torch/include"
    mkdir -p "$wheels"
    ln -s ../../../../../include/{ATen,c10,caffe2,pybind11,torch} ../../../../../rocm/include/THH "$wheels/"
    # A shared library may leave symbols undefined, so the linker needs only the names of these two.
    mkdir -p "$PREFIX/rocm/lib"
    x86_64-conda-linux-gnu-as /dev/null -o empty.o
    for name in libc10_hip.so libtorch_hip.so; do
      x86_64-conda-linux-gnu-ld -shared -s -z noexecstack empty.o -soname $name -o "$PREFIX/rocm/lib/$name"
    done
  dynamic_linking:
    binary_relocation: false

requirements:
  build:
    - binutils_impl_linux-64 ${{ binutils }}.*
    - python ${{ python }}.*
    - pytorch ==${{ pytorch }} cpu*
  run_constraints:
    - pytorch ${{ pytorch }}.*

tests:
  - package_contents:
      files:
        - rocm/include/c10/hip/HIPStream.h
        - rocm/include/ATen/hip/HIPContext.h
        - rocm/torch-overlay/torch/csrc/stable/c/shim.h
        - rocm/torch-overlay/torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp
        - rocm/lib/libc10_hip.so

about:
  license: BSD-3-Clause
  license_file: LICENSE
  summary: PyTorch's GPU headers as a ROCm build has them, for compiling extensions against CPU PyTorch
  homepage: https://pytorch.org
