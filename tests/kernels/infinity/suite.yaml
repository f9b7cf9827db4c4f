version: 1
module: infinity_emb
backends: [hardware, emulator]
libraries: [libmigraphx*, libtorch_hip.so]
# PyTorch's own operators do, and ONNX Runtime does on a card that the emulator has no MIGraphX for.
emulator_uses_cpu: true
