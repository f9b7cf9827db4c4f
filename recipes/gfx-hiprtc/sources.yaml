version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: libhiprtc7
    file: libhiprtc7_7.2.4-1~exp2_amd64.deb
    sha256: 85b88195e47ac59c640bc57e3623030363cbedf4f145bc4fcaba88d7087a6038
    sha1: 8b9ddeb60feb9ab9fa853026ecdecfed41fcdbd0
