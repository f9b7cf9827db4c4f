version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: libhipblas3
    file: libhipblas3_7.2.4-1~exp1_amd64.deb
    sha256: 531e590e6d8ac4ea42b4840276867beb4c3fb8b06862589e27ea9eef86129fbd
    sha1: 92b785ac3f777bb661aef6dd43c840d873a6c397
