package:
  name: flash-attn-rocm
  version: "2.8.3.post2"

source:
  path: "sources/flash_attn-2.8.3.post2.tar.gz"
  patches: [refuse-unsupported.patch, seeds.patch]

build:
  noarch: python
  number: ${{ number }}
  string: pyh${{ inputs }}_${{ number }}
  # With the Triton back end, setup.py only copies these files, and it would need PyTorch for that.
  script: |
    sed -i '/^USE_TRITON_ROCM/s/"FALSE"/"TRUE"/' flash_attn/flash_attn_interface.py
    cp -r flash_attn "$SP_DIR/"
    info=$SP_DIR/flash_attn-$PKG_VERSION.dist-info
    install -Dm644 PKG-INFO "$info/METADATA"
    echo flash_attn > "$info/top_level.txt"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > "$info/WHEEL"

requirements:
  host:
    - python ${{ python }}.*
  run:
    - gfx-runtime
    - triton-rocm
    - python >=3.11
    - einops
  run_constraints:
    - flash-attn <0a0
  ignore_run_exports:
    from_package: [python]

tests:
  - package_contents:
      files:
        - site-packages/flash_attn/flash_attn_triton_amd/interface_fa.py

about:
  license: BSD-3-Clause
  license_file: ["LICENSE"]
  summary: "FlashAttention 2 with its Triton back end, which compiles for the card when it first runs"
  homepage: "https://github.com/Dao-AILab/flash-attention"

extra:
  gives_way: true
  pypi: ["flash-attn"]
