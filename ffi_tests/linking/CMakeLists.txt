# Firmware that adds the source tree under a cross toolchain, with only some build features.
cmake_minimum_required(VERSION 3.20)
project(own_routines LANGUAGES C)

set(MONOLATTICE_FEATURES "precision-16,multilinear,float-input,links" CACHE STRING "")
add_subdirectory("${MONOLATTICE_SOURCE}" monolattice EXCLUDE_FROM_ALL)

add_executable(own_routines own_routines.c)
target_compile_options(own_routines PRIVATE --specs=picolibc.specs)
target_link_options(own_routines PRIVATE --specs=picolibc.specs --oslib=semihost --crt0=semihost
  LINKER:-z,noexecstack LINKER:--defsym=__flash=0 LINKER:--defsym=__ram_size=16K)
target_link_libraries(own_routines PRIVATE monolattice::monolattice)
