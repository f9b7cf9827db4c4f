version: 1
sources:
  - bundled: emulator/CMakeLists.txt
  - bundled: emulator/hip
  - bundled: emulator/isa
