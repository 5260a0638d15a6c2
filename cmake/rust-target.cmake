# Sets `result` to the Rust target that matches the C compiler and its flags.
function(monolattice_rust_target result)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
  get_directory_property(options COMPILE_OPTIONS)
  string(GENEX_STRIP "${options}" options)
  execute_process(
    COMMAND "${CMAKE_C_COMPILER}" ${flags} ${options} -E -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rust-target.h"
    OUTPUT_VARIABLE output ERROR_QUIET)
  if(NOT output MATCHES "\"([a-z0-9_.-]+)\"")
    message(FATAL_ERROR "monolattice: cannot tell the Rust target of ${CMAKE_C_COMPILER} with the flags "
      "\"${CMAKE_C_FLAGS}\". Set MONOLATTICE_RUST_TARGET, for example to thumbv7em-none-eabihf.")
  endif()
  set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()
