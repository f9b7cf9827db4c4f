package:
  name: deepspeed-rocm
  version: "0.20.4"

source:
  path: "sources/deepspeed-0.20.4.tar.gz"
  patches: [any-hip-release.patch]

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
      DS_BUILD_FUSED_ADAM: "1"
      DS_BUILD_FUSED_LAMB: "1"
      DS_BUILD_FUSED_LION: "1"
    content:
      # PyTorch hipifies the other operators when one is first used.
      - sed -i 's/builder.hipify_extension()/pass/' setup.py
      - gfx-build-extension ${{ gfx }} --stock
  dynamic_linking:
    binary_relocation: false

requirements:
  host:
    - gfx-toolkit
    - python ${{ python }}.*
    - pip
    - setuptools
    - wheel
    - if: route == "cross"
      then:
        - gfx-torch-headers ${{ pytorch }}.*
        - pytorch ==${{ pytorch }} cpu*
        - pybind11 ${{ pybind11 }}.*
  run:
    - ${{ gfx }}
    - gfx-runtime ${{ (pytorch | split("."))[:2] | join(".") }}.*
    - gfx-activation
    # For the other operators, such as the CPU Adam of ZeRO-Offload.
    - gfx-toolkit
    - setuptools
    - python ${{ python }}.*
    - python_abi ${{ python }}.* *_cp${{ python | version_to_buildstring }}
    - einops
    - gfx-hjson
    - msgpack-python
    - ninja
    - numpy
    - packaging >=20.0
    - psutil
    - py-cpuinfo
    - pydantic >=2.0.0
    - tqdm
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - deepspeed <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, setuptools, wheel]

about:
  license: Apache-2.0
  license_file: ["LICENSE", "THIRD_PARTY_NOTICES.md"]
  summary: "DeepSpeed, with its fused Adam, LAMB and Lion prebuilt"
  homepage: "https://github.com/deepspeedai/DeepSpeed"

extra:
  gpu_code: true
  gives_way: true
  pypi: ["deepspeed"]
