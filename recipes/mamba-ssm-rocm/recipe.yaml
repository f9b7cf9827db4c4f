package:
  name: mamba-ssm-rocm
  version: "2.3.2.post1"

source:
  path: "sources/mamba_ssm-2.3.2.post1.tar.gz"

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
    content:
      # Only Mamba-3's MIMO and step kernels use these, which are for NVIDIA's cards. It imports without them.
      - sed -i -E '/"(tilelang|apache-tvm-ffi|quack-kernels)[=<>]/d' pyproject.toml setup.py
      - gfx-build-extension ${{ gfx }} --as-cuda
  dynamic_linking:
    binary_relocation: false

requirements:
  host:
    - gfx-toolkit
    - python ${{ python }}.*
    - pip
    - setuptools >=61.0.0
    - wheel
    - packaging
    - ninja
    - if: route == "cross"
      then:
        - gfx-cuda-compat
        - gfx-torch-headers ${{ pytorch }}.*
        - pytorch ==${{ pytorch }} cpu*
        - pybind11 ${{ pybind11 }}.*
  run:
    - ${{ gfx }}
    - gfx-runtime ${{ (pytorch | split("."))[:2] | join(".") }}.*
    - gfx-activation
    - python ${{ python }}.*
    - python_abi ${{ python }}.* *_cp${{ python | version_to_buildstring }}
    - ninja
    - einops
    - transformers
    - packaging
    - setuptools >=61.0.0
    - triton-rocm
    - causal-conv1d-rocm
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - mamba-ssm <0a0
    - mamba_ssm <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, setuptools, wheel, packaging, ninja]

about:
  license: Apache-2.0
  license_file: ["LICENSE"]
  summary: "Mamba state-space model"
  homepage: "https://github.com/state-spaces/mamba"

extra:
  gpu_code: true
  gives_way: true
  pypi: ["mamba-ssm"]
