version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: migraphx-tools
    file: migraphx-tools_7.1.1-8_amd64.deb
    sha256: e1f497c0caffdfa900c4c7bdac81c9987dcbd2041007727e1d50d9f02b049b74
    sha1: 16576f48298d0de1efdb6619e6be1a7ae91f3b73
    suite: sid
  - debian: libmigraphx-c3
    file: libmigraphx-c3_7.1.1-8_amd64.deb
    sha256: c673ab066f1f6113f0b24b98604335d972fa0f6cfabfd93140a94a4d85d19409
    sha1: 091ec473714348f278fb0ab21a47642384aa1bfd
    suite: sid
  - debian: libprotobuf32t64
    file: libprotobuf32t64_3.21.12-17_amd64.deb
    sha256: b9bf3393bcb1d5f7141b7802f0affdae2053c000b4b73f82eb1f690d9a3301ae
    sha1: e9d19b51d408aee0a8d1aedb4319bfbeda4c2d5f
    suite: sid
