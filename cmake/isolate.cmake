# Makes one object of Cargo's archive, in which only the functions that follow are global.
#
# The archive also defines memcpy, float routines and Rust's runtime, which would replace the
# program's own or clash with another Rust library's. Each function keeps its own section.
function(monolattice_isolate archive object rust_target)
  list(TRANSFORM ARGN PREPEND "--undefined=" OUTPUT_VARIABLE roots)
  set(emulation "")
  if(rust_target MATCHES "^riscv32")
    set(emulation -m elf32lriscv)
  elseif(rust_target MATCHES "^i686")
    set(emulation -m elf_i386)
  endif()
  # Cargo may hand back an archive that it built long ago, so a change of features must count too.
  file(CONFIGURE OUTPUT "${object}.features" CONTENT "${MONOLATTICE_FEATURES}")
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_LINKER}" ${emulation} -r --gc-sections --force-group-allocation ${roots}
      "${archive}" -o "${object}.all"
    COMMAND "${CMAKE_OBJCOPY}" --wildcard --keep-global-symbol=mlat_* --strip-debug
      --remove-section=.llvmbc --remove-section=.llvmcmd "${object}.all" "${object}"
    DEPENDS monolattice_cargo "${archive}" "${object}.features"
    VERBATIM)
  add_custom_target(monolattice_isolated DEPENDS "${object}")
endfunction()
