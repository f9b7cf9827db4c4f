version: 1
sources:
  - pypi: "gsplat"
    file: "gsplat-1.5.3.tar.gz"
    sha256: "343f080c470e891ba3c697c03bdf0952cb982d1d535fdc24adb23c2cb4fba906"
