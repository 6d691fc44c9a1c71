cmake_minimum_required(VERSION 3.18)
set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS lite/__init__.py)
file(STRINGS lite/__init__.py version REGEX "^__version__ = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(lite VERSION ${version} LANGUAGES CXX)

option(LITE_PYTHON "Build the Python module too, and install into its package" OFF)
option(LITE_SMALL "Compile all but the microkernels for size" OFF)
option(LITE_SELF_CONTAINED "Put the C++ library inside the libraries, as wheels do. For GCC" OFF)
option(LITE_WERROR "Make warnings errors" OFF)
option(CMAKE_UNITY_BUILD "Compile many files as one, which makes a whole build far quicker" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
set(LITE_ISAS "" CACHE STRING "The instruction sets to build, such as scalar,avx2. Empty means all")
set(LITE_KERNELS "" CACHE STRING "The kernels to build, such as conv,dense. Empty means all")
set(LITE_OMIT "" CACHE STRING "The features to leave out, such as control_flow,devices")
set(LITE_SANITIZE "" CACHE STRING "A value for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
if(NOT EMSCRIPTEN)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
include_directories(native)
# Memory is reused from one element type to the next, hence no strict aliasing.
add_compile_options(-Wall -Wextra -fno-strict-aliasing -fno-math-errno)
# So that the linker can drop whatever a tailored build does not reach.
add_compile_options(-ffunction-sections -fdata-sections)
if(LITE_SMALL)
  add_compile_definitions(LITE_SMALL)
  # Code that can throw keeps the tables that it needs.
  add_compile_options(-fno-asynchronous-unwind-tables -fno-unwind-tables)
  add_compile_options(-fomit-frame-pointer -fno-sized-deallocation
    $<$<CXX_COMPILER_ID:GNU>:-fno-ipa-cp-clone>)
endif()
if(NOT LITE_PYTHON)  # Only pybind11 needs the types of objects.
  add_compile_options(-fno-rtti)
endif()
if(EMSCRIPTEN)  # A module has no shared libraries to load.
  list(APPEND LITE_OMIT plugins)
endif()
if(LITE_OMIT)
  string(REPLACE ";" "," omitted "${LITE_OMIT}")
  add_compile_definitions(LITE_OMITTED="${omitted}")
endif()
if(LITE_WERROR)
  add_compile_options(-Werror)
endif()
if(LITE_SANITIZE)
  add_compile_options(-fsanitize=${LITE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${LITE_SANITIZE})
endif()

include(cmake/platform.cmake)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  native/runtime/*.cc native/kernels/*.cc native/backends/host/*.cc native/backends/plugin/*.cc
  native/image/*.cc native/text/*.cc)
list(FILTER core_sources EXCLUDE REGEX "/native/kernels/microkernels/")
add_library(lite_static STATIC ${core_sources} ${platform_sources})
include(cmake/isas.cmake)
string(REPLACE ";" "," built_kernels "${LITE_KERNELS}")
target_compile_definitions(lite_static PRIVATE LITE_BUILT_KERNELS="${built_kernels}")
set_property(SOURCE native/kernels/microkernels/conv/depthwise.cc
  native/kernels/microkernels/elementwise/steps.cc native/capi/image.cc
  PROPERTY COMPILE_DEFINITIONS LITE_BUILT_KERNELS="${built_kernels}")

# Code that runs once, at load, is compiled for size.
set(small_code $<$<CONFIG:Release>:-Os>)
# Each function also costs an unwind table, and these passes make either the code or it longer.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND small_code --param=uninlined-function-insns=14 -fno-shrink-wrap -fno-partial-inlining
    -fno-schedule-insns2 -fno-move-loop-invariants -fno-tree-pre -fomit-frame-pointer)
endif()
foreach(name runtime/model_file runtime/verify runtime/schedule runtime/placement
    runtime/state runtime/caches runtime/inputs runtime/bound_outputs image/prepare platform/cores
    platform/linux/cores platform/linux/cpu_quota)
  set_property(SOURCE native/${name}.cc PROPERTY COMPILE_OPTIONS ${small_code})
endforeach()
# So are text and the calls into plug-ins, which take little time beside the model.
file(GLOB text_sources CONFIGURE_DEPENDS native/text/*.cc native/backends/plugin/*.cc)
set_property(SOURCE ${text_sources} PROPERTY COMPILE_OPTIONS ${small_code})
if(LITE_SMALL)
  # Fat objects hold machine code too, for the static library.
  list(APPEND small_code "$<$<CXX_COMPILER_ID:GNU>:-flto=auto;-ffat-lto-objects>")
  target_compile_options(lite_static PRIVATE ${small_code})
else()
  # Outside the microkernels, all that -O3 adds but vectorizing only makes the code a third larger.
  set(vectorize "$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0>")
  # Nor is it worth padding, splitting or copying code whose time goes elsewhere.
  set(compact -fno-align-functions -fno-align-jumps -fno-reorder-blocks-and-partition
    -freorder-blocks-algorithm=simple -fno-partial-inlining)
  set(compact "$<$<CXX_COMPILER_ID:GNU>:${compact}>")
  target_compile_options(lite_static PRIVATE "$<$<CONFIG:Release>:-O2;${vectorize};${compact}>")
endif()

if(EMSCRIPTEN)
  include(cmake/wasm_modules.cmake)
else()
  include(cmake/library.cmake)
endif()

if(LITE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB python_sources CONFIGURE_DEPENDS native/python/*.cc)
  pybind11_add_module(_native NO_EXTRAS ${python_sources})
  target_link_libraries(_native PRIVATE lite_static)
  # Only the executor's bindings take time in a run.
  target_compile_options(_native PRIVATE ${small_code})
  # With -O2, the inlining that `small_code` asks for would only add code, so GCC's default returns.
  set_property(SOURCE native/python/executor.cc native/python/arrays.cc PROPERTY COMPILE_OPTIONS
    $<$<CONFIG:Release>:-O2> $<$<CXX_COMPILER_ID:GNU>:--param=uninlined-function-insns=2>)
  install(TARGETS _native DESTINATION lite COMPONENT python)
endif()
if(LITE_SELF_CONTAINED)
  include(cmake/self_contained.cmake)
endif()
