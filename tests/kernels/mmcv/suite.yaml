version: 1
module: mmcv
distribution: mmcv
