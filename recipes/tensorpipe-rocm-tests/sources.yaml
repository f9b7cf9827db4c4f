version: 1
sources:
  - bundled: recipes/tensorpipe-rocm/port
  - debian: tensorpipe
    suite: sid
    file: tensorpipe_0.0~git20250815.af0118d.orig.tar.xz
    sha256: bc8f55fde8236a96bdd5e5ab2c42a16f77c9084333416c93510d6044683381a2
    sha1: d8f431cd346ab26f58b63076863c1332823c1acd
  - debian: libnop
    suite: sid
    file: libnop_0.0~git20211103.35e800d.orig.tar.xz
    sha256: 0884e871295d53460c179efda8538242a7cb4fb86b6f226cc7058c656da713bd
    sha1: 72b2bef1d82c4985972bb968f0fff5dd9b202a1e
  - debian: hipify-perl
    file: hipify-perl_7.2.4+dfsg-1~exp1_all.deb
    sha256: 58bebb2776fb4b83953209226225be1af33f6e554ac9ae4ce8b4f836273beb08
    sha1: ef250771cc19e41abc34b4a31a985d21be5a0fe8
