version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: libamd-comgr3
    file: libamd-comgr3_7.2.4+dfsg-1~exp1_amd64.deb
    sha256: 798c4b99a029dfc1c6e7b8eea794723308211d72d4e1364c0635118999eec089
    sha1: 38b6dc682940044452324a88b025e56476ccba00
