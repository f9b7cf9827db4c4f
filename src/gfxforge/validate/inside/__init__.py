"""What runs inside the environment under test. It imports nothing of gfxforge, and works from Python 3.10."""
