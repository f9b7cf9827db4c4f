version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: librocsparse1
    file: librocsparse1_7.2.4-1~exp1_amd64.deb
    sha256: b45eca42324826583edea4057497ad708e41cc55702b9899be7f5d862b171151
    sha1: ae5665a4829274a2e4f088774079209034c6d813
  - debian: librocsparse-dev
    file: librocsparse-dev_7.2.4-1~exp1_amd64.deb
    sha256: 90374f58fd021b02bb906b3d5b3e96338e9847e32f23fcbd1398c92bf43b6a70
    sha1: 28aeed048d4f2cd4acadaf1b9f2c6663d889333f
  - debian: libhipsparse4
    file: libhipsparse4_7.2.4-1~exp1_amd64.deb
    sha256: 21198c9110dbe53bf656887aa0e76074362d55d4a01836e6aff033fe3fafa93f
    sha1: 8e36214bacf72b90ff5eddaca1588100ca001de5
