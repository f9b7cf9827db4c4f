from gfxforge.cli import main

main()
