version: 1
sources:
  - bundled: emulator/hsa/rccl_settings.h
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: librccl1
    file: librccl1_7.2.4-1~exp3_amd64.deb
    sha256: 505da86bed73fa221b97681410dcdb25a6a4b05be9bf40023a976ba9936f060f
    sha1: 97b42858e1bd6fa944dae9518a16b3778ea80e9e
  - debian: librccl-dev
    file: librccl-dev_7.2.4-1~exp3_amd64.deb
    sha256: c224353521f931fc9e9eb0800e401d5dde27d428a144f86d3766e52b9f40fdd5
    sha1: 0bfb2bf819fd36467998c9d64ff90bd0e20a23cc
