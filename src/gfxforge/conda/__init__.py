"""conda's side: rattler, the package cache, channels, and reading, writing and installing packages."""
