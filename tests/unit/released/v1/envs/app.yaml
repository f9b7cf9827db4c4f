version: 1
summary: A project's env
extends: monai
conda: [timm >=1]
pip: [lightning]
requirements: [../requirements.txt]
channels: [site]
where_available: [hipcim]
architectures: [gfx90a, gfx942]
stacks: [rocm72]
runtimes: [rocm, emulator]
gpu: true
