version: 1
sources:
  - bundled: emulator/hip/settings.cpp
  - bundled: emulator/hip/settings.h
  - bundled: emulator/hsa
  - bundled: emulator/isa
  - debian: libhsa-runtime-dev
    file: libhsa-runtime-dev_7.2.4+dfsg-1~exp1_amd64.deb
    sha256: 18b204f235cfb402833ecfc4c8a3d80842c038df3925e4e0148173a70e3d4c32
    sha1: 5b54486358fdbe5f6011ff2e1573b6180063759f
