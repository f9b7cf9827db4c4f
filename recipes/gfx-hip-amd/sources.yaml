version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: libamdhip64-7
    file: libamdhip64-7_7.2.4-1~exp2_amd64.deb
    sha256: 265743c8647c0200b014062d3fdcea617c1b7c87a214f666a86dc1da8dd53192
    sha1: 26883b40616a5ca046ad87ace331cd1463a78fb2
