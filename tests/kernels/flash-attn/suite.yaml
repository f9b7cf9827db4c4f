version: 1
module: flash_attn
package: flash-attn-rocm
triton: true
