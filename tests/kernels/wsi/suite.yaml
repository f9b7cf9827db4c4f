version: 1
module: openslide
fails_on: [hipcim-library]
uses_cpu: true
