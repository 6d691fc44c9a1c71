cmake_minimum_required(VERSION 3.18)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(lite VERSION ${version} LANGUAGES CXX)

option(LITE_PYTHON "Build the Python module too, and install into its package" ${SKBUILD})
option(LITE_WERROR "Make warnings errors" OFF)
set(LITE_ISAS "" CACHE STRING "The instruction sets to build, such as scalar,avx2. Empty means all")
set(LITE_OPS "" CACHE STRING "The op types to build kernels for. Empty means all")
set(LITE_SANITIZE "" CACHE STRING "A value for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
include_directories(native)
# Memory is reused from one element type to the next, hence no strict aliasing.
add_compile_options(-Wall -Wextra -fno-strict-aliasing -fno-math-errno)
# So that the linker can drop whatever a tailored build does not reach.
add_compile_options(-ffunction-sections -fdata-sections)
if(LITE_WERROR)
  add_compile_options(-Werror)
endif()
if(LITE_SANITIZE)
  add_compile_options(-fsanitize=${LITE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${LITE_SANITIZE})
endif()

file(GLOB core_sources CONFIGURE_DEPENDS native/runtime/*.cc native/kernels/*.cc)
add_library(lite_static STATIC ${core_sources})
include(cmake/isas.cmake)
# Only the kernel table sees the list, so a change of it recompiles one file.
string(REPLACE ";" "," built_ops "${LITE_OPS}")
set_property(SOURCE native/kernels/host_backend.cc PROPERTY COMPILE_DEFINITIONS
  LITE_BUILT_OPS="${built_ops}")

# Code that runs once, at load, is compiled for size.
set(small_code $<$<CONFIG:Release>:-Os>)
foreach(name model_file verify schedule executor_reports inputs)
  set_property(SOURCE native/runtime/${name}.cc PROPERTY COMPILE_OPTIONS ${small_code})
endforeach()

include(cmake/library.cmake)

if(LITE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB python_sources CONFIGURE_DEPENDS native/python/*.cc)
  pybind11_add_module(_native NO_EXTRAS ${python_sources})
  target_link_libraries(_native PRIVATE lite_static)
  target_compile_options(_native PRIVATE -O2)
  install(TARGETS _native DESTINATION lite COMPONENT python)
endif()
