version: 1
module: deepspeed
package: deepspeed-rocm
distribution: deepspeed
