package:
  name: lantern-rocm
  version: ${{ r_torch }}

source:
  path: sources/r-torch
  target_directory: r-torch
  use_gitignore: false

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    file: build.sh
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
      GFX: ${{ gfx }}
      LIBTORCH_ROCM: ${{ libtorch_rocm }}
  dynamic_linking:
    binary_relocation: false

requirements:
  build:
    - cmake >=3.25
    - patchelf
    # For its hipify: each PyTorch gives the GPU classes the names that its own ROCm build has.
    - pytorch ${{ (libtorch | split("."))[:2] | join(".") }}.* cpu*
  host:
    - gfx-toolkit
    - lantern-libtorch ==${{ libtorch }}
  run:
    - ${{ gfx }}
    - lantern-libtorch ==${{ libtorch }}
    - libgcc >=14
    - libstdcxx >=14
    - __glibc >=${{ sysroot }}
  run_constraints:
    - r-torch ==${{ r_torch }}
  ignore_run_exports:
    from_package: [pytorch]

tests:
  - package_contents:
      files:
        - opt/r-torch/lib/liblantern.so
        - share/lantern/lantern-*.zip

about:
  license: MIT
  license_file: r-torch/LICENSE
  summary: R torch's C interface to libtorch, for ${{ gfx }}
  homepage: https://github.com/mlverse/torch

extra:
  gpu_code: true
  on_request: true
  artifacts: [share/lantern/*.zip]
