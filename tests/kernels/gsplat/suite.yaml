version: 1
module: gsplat
distribution: gsplat
