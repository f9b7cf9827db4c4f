"""`gfxforge check`: building an extension as it is, and running its own tests in the emulator."""
