version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: libmiopen1
    file: libmiopen1_7.2.4+dfsg-1_amd64.deb
    sha256: cfd040400a9495d01a0dcf26087c2c2ff4e2ba3ae6b2452328735e97dc707eaf
    sha1: 0ee1350029eb61a23e3eb95877bc8008e3819c19
  - debian: libboost-atomic1.90.0
    file: libboost-atomic1.90.0_1.90.0-6.1+b1_amd64.deb
    sha256: 3ac8fad0dc296353eb60826b544d3c8e2818f3623ecca2472524d20dd155b496
    sha1: 32e3105aaed4d7265223a0cb2b574873942f3b07
    suite: sid
  - debian: libboost-filesystem1.90.0
    file: libboost-filesystem1.90.0_1.90.0-6.1+b1_amd64.deb
    sha256: 2b6229f3165ca603f4607e0aa133fa4df4af579f59c4f12a730642fff0a0558d
    sha1: 9be6732929d2b6b990e892771f7faa04251f9066
    suite: sid
