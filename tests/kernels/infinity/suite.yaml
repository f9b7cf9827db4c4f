version: 1
module: infinity_emb
backends: [hardware, emulator]
emulator_uses_cpu: true
