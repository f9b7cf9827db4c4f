version: 1
module: openslide
