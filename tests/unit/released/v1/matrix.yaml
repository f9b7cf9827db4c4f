version: 1
architectures:
  gfx1201: {cards: [R9700], wavefront: 32, lds_bytes: 65536, min_rocm: "6.4", emulated: false}
stacks:
  site: {rocm: "7.2", pytorch: "2.13.0", python: "3.12", min_driver: "6.4", indexes: {pytorch: "https://example.org/simple/"}}
