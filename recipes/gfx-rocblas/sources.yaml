version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: librocblas5
    file: librocblas5_7.2.4-1~exp1_amd64.deb
    sha256: d7b0bdb3ca744edc42894c0774c0f4d2341acb42190808dc49251c0d1319b685
    sha1: 69ae7076ac72ca9771b694f2fb262eda8be9f0d0
