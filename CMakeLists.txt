# Builds the C library with Cargo. docs/building.md describes the options.
cmake_minimum_required(VERSION 3.20)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(monolattice VERSION ${version} LANGUAGES C
  DESCRIPTION "Scores monotone lattice models in place")

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/rust-target.cmake)
include(cmake/isolate.cmake)

set(MONOLATTICE_FEATURES "full,simd" CACHE STRING "Build features, as `monolattice inspect` lists them")
set(MONOLATTICE_RUST_TARGET "" CACHE STRING "The Rust target; by default, that of the C compiler")
option(MONOLATTICE_STRICT_ALIGN "On a Cortex-M, make no unaligned access even if the C flags allow it")
set(MONOLATTICE_CARGO_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(MONOLATTICE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)

if(NOT MONOLATTICE_FEATURES MATCHES "full|precision-")
  message(FATAL_ERROR "MONOLATTICE_FEATURES names no precision, so the library would refuse every model. "
    "Use `full,${MONOLATTICE_FEATURES}`, or the list that `monolattice inspect` gives.")
endif()

monolattice_ask_compiler(rust_target is_strict)
if(MONOLATTICE_RUST_TARGET)
  set(rust_target "${MONOLATTICE_RUST_TARGET}")
elseif(NOT rust_target)
  message(FATAL_ERROR "monolattice: cannot tell the Rust target of ${CMAKE_C_COMPILER} with the flags "
    "\"${CMAKE_C_FLAGS}\". Set MONOLATTICE_RUST_TARGET, for example to thumbv7em-none-eabihf.")
endif()

set(variant "${rust_target}, with ${MONOLATTICE_FEATURES}")
set(environment "")
if((is_strict OR MONOLATTICE_STRICT_ALIGN) AND rust_target MATCHES "^thumbv(7|8m.main)")
  string(APPEND variant ", and no unaligned access")
  # Cargo takes its flags from only one place, and these two come first.
  set(environment --unset=CARGO_ENCODED_RUSTFLAGS "RUSTFLAGS=$ENV{RUSTFLAGS} -C target-feature=+strict-align")
endif()
message(STATUS "monolattice: ${variant}")

set(profile release)
set(system_libraries "")
if(rust_target MATCHES "-none")
  set(profile firmware)
elseif(WIN32)
  set(system_libraries -lntdll -luserenv -lws2_32)
endif()

# Cargo knows what is out of date, so it always runs. With only an archive to make, it needs no linker.
set(cargo_output "${MONOLATTICE_CARGO_DIR}/${rust_target}/${profile}/libmonolattice.a")
add_custom_target(monolattice_cargo
  COMMAND "${CMAKE_COMMAND}" -E env ${environment}
    "${MONOLATTICE_CARGO}" rustc --locked --package monolattice-capi --crate-type staticlib
    --profile ${profile} --target ${rust_target} --target-dir "${MONOLATTICE_CARGO_DIR}"
    --no-default-features --features "${MONOLATTICE_FEATURES}"
    --config "profile.${profile}.lto=true" --config "profile.${profile}.panic='abort'"
  BYPRODUCTS "${cargo_output}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

set(header "${PROJECT_SOURCE_DIR}/include/monolattice.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
file(READ "${header}" declarations)
string(REGEX MATCHALL "\n[a-z][^\n(]*mlat_[a-z_]+\\(" functions "${declarations}")
list(TRANSFORM functions REPLACE ".*(mlat_[a-z_]+)\\(" "\\1")

if(WIN32)
  # The linker cannot isolate Windows objects, so the static library is Cargo's own.
  add_library(monolattice_static INTERFACE)
  add_dependencies(monolattice_static monolattice_cargo)
  target_link_libraries(monolattice_static INTERFACE "$<BUILD_INTERFACE:${cargo_output}>"
    "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/libmonolattice.a>" ${system_libraries})
  install(FILES "${cargo_output}" TYPE LIB)

  list(JOIN functions "\n" exports)
  file(CONFIGURE OUTPUT monolattice.def CONTENT "EXPORTS\n${exports}\n")
  add_library(monolattice_shared SHARED "${PROJECT_BINARY_DIR}/monolattice.def")
  target_link_libraries(monolattice_shared PRIVATE monolattice_static)
  target_link_options(monolattice_shared PRIVATE -static-libgcc -s LINKER:--gc-sections)
  set_target_properties(monolattice_shared PROPERTIES PREFIX "")
else()
  set(isolated "${PROJECT_BINARY_DIR}/monolattice${CMAKE_C_OUTPUT_EXTENSION}")
  monolattice_isolate("${cargo_output}" "${isolated}" "${variant}" ${functions})
  add_library(monolattice_static STATIC "${isolated}")
  add_dependencies(monolattice_static monolattice_isolated)
  if(profile STREQUAL "release")
    add_library(monolattice_shared SHARED "${isolated}")
    add_dependencies(monolattice_shared monolattice_isolated)
  endif()
endif()

function(monolattice_publish target name)
  add_library(monolattice::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME monolattice EXPORT_NAME ${name} LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  install(TARGETS ${target} EXPORT monolattice)
endfunction()

monolattice_publish(monolattice_static monolattice)
if(TARGET monolattice_shared)
  monolattice_publish(monolattice_shared shared)
  # Until 1.0, a minor release may change the ABI.
  set_target_properties(monolattice_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/monolattice")
install(FILES include/monolattice.h include/monolattice.hpp TYPE INCLUDE)
install(EXPORT monolattice NAMESPACE monolattice:: FILE monolattice-config.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(monolattice-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/monolattice-config-version.cmake" DESTINATION "${package_dir}")

# The file finds the headers from its own place, so the installed tree can be moved.
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN system_libraries " " private_libraries)
configure_file(cmake/monolattice.pc.in monolattice.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/monolattice.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
