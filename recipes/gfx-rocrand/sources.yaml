version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: librocrand1
    file: librocrand1_7.2.4-1~exp1_amd64.deb
    sha256: 9926865e63fa2dcb4224a7f78774ab1dc5ace888372f1e87e7f0c3ab16135258
    sha1: 839e1cab5af46e62d6ccbb8ec5996168bdcca4e9
  - debian: libhiprand1
    file: libhiprand1_7.2.4-1~exp1_amd64.deb
    sha256: ffe4c8c43dbc86ffea84123a263aa667255c93253639edf4ab2101b74ef73b0c
    sha1: 7e4615efbf8b907cd549541fbfe4df6ad80919d8
