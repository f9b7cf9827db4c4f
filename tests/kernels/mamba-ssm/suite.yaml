version: 1
module: mamba_ssm
distribution: mamba-ssm
