version: 1
sources:
  - debian: libamdhip64-7
    file: libamdhip64-7_7.2.4-1~exp2_amd64.deb
    sha256: 265743c8647c0200b014062d3fdcea617c1b7c87a214f666a86dc1da8dd53192
    sha1: 26883b40616a5ca046ad87ace331cd1463a78fb2
  - debian: libamdhip64-dev
    file: libamdhip64-dev_7.2.4-1~exp2_amd64.deb
    sha256: 28ae316c5be2d33b53fae8f2151e76a758f84aa3493abafeaef935e49cc5ba07
    sha1: dee781b26be6f3aa9d4acb5cb016c51c4f8aaa46
  - debian: libhipblas-common-dev
    file: libhipblas-common-dev_7.2.4-1~exp1_amd64.deb
    sha256: a7f9107281594a3d182c86b9fb151fb809899ce1038b36bba57ae33cd01cc69f
    sha1: 3f7f476583478eeec74452985062852262f76791
  - debian: libhipblas-dev
    file: libhipblas-dev_7.2.4-1~exp1_amd64.deb
    sha256: 3c2f5318a725bcd851856ce1e9a4dacc586a0b342aa0e11d6ff8901882f7706e
    sha1: a94c2713baf8e00e77ea1199851cd2dbfaaa61db
  - debian: libhipblaslt-dev
    file: libhipblaslt-dev_7.2.4+dfsg-1~exp1_amd64.deb
    sha256: cbf7ce9b6b9c1357a37b8d6b5bfc23247007f1890595788d3f0b9876fe5ef2cb
    sha1: a7707adaf8b6027e19d01f0d660e546ff47fd748
  - debian: libhipcub-dev
    file: libhipcub-dev_7.2.4-1~exp1_all.deb
    sha256: a32723c857d3e7d1ac7efcb20cd9405f3f6bb52ed9e63b2515eb3a17d868c341
    sha1: 42b362c70bab5c089da3a8d4b79a794c11aed6e4
  - debian: libhiprand-dev
    file: libhiprand-dev_7.2.4-1~exp1_amd64.deb
    sha256: 87a39db5642fbe40508e4837b9ff63b16f3f4882a0b3eac4b8d10f914f4d19a7
    sha1: 9a0cad6e0037aeca76fe6a79fc45416de7f969a6
  - debian: libhipsolver-dev
    file: libhipsolver-dev_7.2.4-1~exp1_amd64.deb
    sha256: f964429eabebf17fe7e1f04039c7c4217e6a5e92e0d02f957b74f2adf2e254bc
    sha1: a7520aef6ae98308e14d2572b17b6f326e9b2a27
  - debian: libhipsparse-dev
    file: libhipsparse-dev_7.2.4-1~exp1_amd64.deb
    sha256: 234d41c0f32a6a2d875264396502061ef0639e8842ade4003895bf891a5797cb
    sha1: 0e239b482b95fb674b4666b7fcc38ff10b63da8a
  - debian: librocblas-dev
    file: librocblas-dev_7.2.4-1~exp1_amd64.deb
    sha256: 615ad67764a3dcfef8db7ac5b24458222bc0b1bb69b2fbf5a50c04bc74fc75b0
    sha1: 1b217d6df1aa3099ef9f30923e5dde103063bd3c
  - debian: librocprim-dev
    file: librocprim-dev_7.2.4-1~exp1_all.deb
    sha256: 648c0803bf8c9813a9d8cb35313b05aa0b4395e447ddffcc1d75c4abb76dcdf3
    sha1: 327b06453efc56de7a7d8fbadf7757a83395b132
  - debian: librocrand-dev
    file: librocrand-dev_7.2.4-1~exp1_amd64.deb
    sha256: e2aa1779d48a0e1c575f0108f86b173333c7318668506c9ea6eef09f55783066
    sha1: 1123a597bf4931193f322f8da26c375d902adfec
  - debian: librocthrust-dev
    file: librocthrust-dev_7.2.4-1~exp1_all.deb
    sha256: 400afb0f869891dd527e5b16f59fc6aeb68182a3aa3da603f4f78f0e7c9d8c70
    sha1: 5697d0f9b34eec66299efe57118efdbc46edc64f
