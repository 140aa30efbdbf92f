# The oldest C library that the runtime is built for, as for the manylinux wheel.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
