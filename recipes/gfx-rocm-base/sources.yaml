version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: libroctx64-4
    file: libroctx64-4_7.2.4-1~exp1_amd64.deb
    sha256: a5e7dc76192e02a02dd4592762e394acfc800e2c956fb79ef7b0d01569455399
    sha1: d9b59db182ada28bdc0e1b6e9b91b351a2fd2a3b
