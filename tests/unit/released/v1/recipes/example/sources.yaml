version: 1
sources:
  - {pypi: monai, file: monai-1.6.2.tar.gz, sha256: f9b9cf191b2d34c771875a2858453d2d1b68847040c003fae3f6dfaa205d942a}
  - {upstream: example, url: "https://example.org/example.tar.gz", holds: {VERSION: "1"}}
  - {bundled: emulator/hip}
