# A project that uses monolattice: as installed, or from source with -D MONOLATTICE_SOURCE=FOLDER.
cmake_minimum_required(VERSION 3.20)
project(pump_service LANGUAGES C CXX)

if(MONOLATTICE_SOURCE)
  add_subdirectory("${MONOLATTICE_SOURCE}" monolattice EXCLUDE_FROM_ALL)
else()
  find_package(monolattice 0.1 REQUIRED)
endif()

add_executable(reasons reasons.cpp)
target_compile_features(reasons PRIVATE cxx_std_17)
target_link_libraries(reasons PRIVATE monolattice::monolattice)
