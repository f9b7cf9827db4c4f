version: 1
module: monai
extensions: [monai._C]
complete: true
