"""Readers of ELF files, fat binaries, code objects, kernel packs and archives. None trusts its input."""
