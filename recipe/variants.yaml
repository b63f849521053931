# ROOT's interpreter needs the compiler and the system headers that it was built with.
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.17"]
python: ["3.11"]
