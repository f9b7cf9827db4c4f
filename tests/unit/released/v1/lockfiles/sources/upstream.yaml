version: 1
sha256:
  'https://example.org/monai-1.6.2.tar.gz': 'f9b9cf191b2d34c771875a2858453d2d1b68847040c003fae3f6dfaa205d942a'
