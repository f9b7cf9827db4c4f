version: 1
package: tensorpipe-rocm
backends: [hardware, emulator]
