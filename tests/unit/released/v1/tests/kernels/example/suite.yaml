version: 1
module: example
extensions: [example._C]
backends: [hardware, emulator]
complete: true
not_launched: {"blur<double, N>": Python refuses doubles}
sdist: {pypi: monai, file: monai-1.6.2.tar.gz, sha256: f9b9cf191b2d34c771875a2858453d2d1b68847040c003fae3f6dfaa205d942a}
tests: [tests/test_a.py]
keyword: not large
