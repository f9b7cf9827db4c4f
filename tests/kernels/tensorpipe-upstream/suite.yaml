version: 1
package: tensorpipe-rocm-tests
backends: [hardware, emulator]
