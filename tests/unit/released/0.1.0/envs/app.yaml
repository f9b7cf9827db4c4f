version: 1
summary: A project's env
gpu: false
python: "3.12"
conda: [zlib, numpy]
pip: [six]
requirements: [../requirements.txt]
overrides: [six>=2]
exclude: [unwanted]
