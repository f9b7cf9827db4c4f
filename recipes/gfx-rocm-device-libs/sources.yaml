version: 1
sources:
  - debian: rocm-device-libs-22
    file: rocm-device-libs-22_7.2.4+dfsg-1~exp1_amd64.deb
    sha256: 24b439be7c151ff67bc1f4f4f42a7c4047b3e6fd7905b9e6df89c0fa5dea8031
    sha1: 69243bff61b3e3808c11694a062825fe2692d430
