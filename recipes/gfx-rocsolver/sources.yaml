version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: librocsolver0
    file: librocsolver0_7.2.4-1~exp1+b1_amd64.deb
    sha256: 851981df23b9d2a5f00399b57498ac8efbccd203639283e28eb2a3154bc6b717
    sha1: 0544af600452045ea46ed30e2d2e363328106975
  - debian: librocsolver-dev
    file: librocsolver-dev_7.2.4-1~exp1+b1_amd64.deb
    sha256: 74df6a508e9c251b597627d965418dc5c5499f6158b9f7a5202d0e783a510890
    sha1: 0ebb447a16876e4ed2982be2eef49de76175bed9
  - debian: libhipsolver1
    file: libhipsolver1_7.2.4-1~exp1_amd64.deb
    sha256: 140196e1838b17f7503cd7415e74dbc0074629b471b61590ebd22fc677b68c86
    sha1: f6e778727f446fafb1937f3f9ea237a1525fc481
  - debian: libfmt11
    file: libfmt11_11.1.1+ds1-2_amd64.deb
    sha256: a827d18384f362ccb174024588adcbee283646d82b8f5222a8b8abe60e332e4f
    sha1: 75534748923b2eec3e5087cbdf9ad1cab726f9ac
    suite: sid
