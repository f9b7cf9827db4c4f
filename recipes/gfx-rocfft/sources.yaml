version: 1
sources:
  - bundled: recipes/gfx-rocm-base/repack.sh
  - bundled: src/gfxforge/formats/older_glibc.py
  - debian: librocfft0
    file: librocfft0_7.2.4-1~exp1_amd64.deb
    sha256: 9c19c237198365ef45a21d22bf1691b10f92776f730c0146d16ff409ca15c3a4
    sha1: cfbbabff8ac81b1994262b50f017309517122849
  - debian: librocfft-dev
    file: librocfft-dev_7.2.4-1~exp1_amd64.deb
    sha256: 91ecb5443387eb2e072c234c9033f2953be5e452d7520d15b4bbb050338f04c2
    sha1: e13e75bee5507939b1345a35cca764c7531cac34
  - debian: libhipfft0
    file: libhipfft0_7.2.4-1~exp1_amd64.deb
    sha256: fb9289170ded98fc9d473929783f5adfb9a14029a5c4a9d7e68adc13d436a86d
    sha1: f43b8d196bccdf17bb4d10e59d753c05e66f5cda
  - debian: libhipfft-dev
    file: libhipfft-dev_7.2.4-1~exp1_amd64.deb
    sha256: 6b9eb053c1cf6d66a4e582b7911c7d9085e0caa9219ad98bb2931c798f465059
    sha1: 0a3f6f3b3f79cf02b95cc95f12b6c1c506cd64d8
