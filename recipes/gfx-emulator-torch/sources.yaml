version: 1
sources:
  - bundled: emulator/torch
