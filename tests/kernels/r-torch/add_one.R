# Rscript add_one.R DEVICE: adds 1 to 1..100 on that device, and prints where the sum is, then its values.
library(torch)
device <- commandArgs(trailingOnly = TRUE)[1]
if (!torch_is_installed()) stop("there is no lantern and libtorch in ", torch_install_path())
if (device == "cuda" && !cuda_is_available()) stop("R torch sees no GPU")
sum <- torch_tensor(as.numeric(1:100), device = device) + 1
cat(sum$device$type, as.numeric(sum), "\n")
