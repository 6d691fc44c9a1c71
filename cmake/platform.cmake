# Chooses the folders of native/platform, and the flags that differ between systems. It sets
# `architecture`, `platform_sources`, `drop_unused` and `export_only_api`.
string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" architecture)
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(architecture "${CMAKE_OSX_ARCHITECTURES}")
endif()
if(architecture MATCHES ";")
  message(FATAL_ERROR "Build one architecture at a time, and join the libraries with lipo")
elseif(architecture MATCHES "^(x86_64|amd64)" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(architecture x86_64)
elseif(architecture MATCHES "^(aarch64|arm64)" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(architecture aarch64)
elseif(architecture MATCHES "^(aarch64|armv[78])")  # A 64-bit kernel may run a 32-bit system.
  set(architecture armv7)
elseif(EMSCRIPTEN)
  set(architecture wasm32)
endif()

if(CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
  set(platform_folders posix linux)
elseif(APPLE)
  set(platform_folders posix darwin)
elseif(WIN32)
  set(platform_folders windows)
elseif(EMSCRIPTEN)
  set(platform_folders wasm)
else()
  message(FATAL_ERROR "Lite has no port to ${CMAKE_SYSTEM_NAME}: add a folder to native/platform")
endif()
list(TRANSFORM platform_folders REPLACE ".+" "native/platform/\\0/*.cc")
file(GLOB platform_sources CONFIGURE_DEPENDS native/platform/*.cc ${platform_folders})
if(architecture STREQUAL "x86_64")
  list(FILTER platform_sources EXCLUDE REGEX "/cpu_features\\.cc$")
  list(APPEND platform_sources native/platform/x86_64/cpu_features.cc)
  # As an object of its own, so that a test can link another in its place.
  set_property(SOURCE native/platform/x86_64/cpu_features.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
elseif(EMSCRIPTEN)
  list(APPEND platform_sources native/platform/posix/clock.cc native/platform/posix/threads.cc)
endif()

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # A model may lie anywhere in a file of over 2 GB.
  add_compile_definitions(_FILE_OFFSET_BITS=64)
  # GCC would note, on each use, that GCC 6 passed 64-bit members differently.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
endif()

if(APPLE)
  set(drop_unused -Wl,-dead_strip)
elseif(WIN32)
  set(drop_unused -Wl,--gc-sections)
  # The DLL then needs no other DLL of MinGW's.
  add_link_options(-static)
  # The macros of windows.h must not reach other files.
  set_source_files_properties(${platform_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
elseif(NOT EMSCRIPTEN)
  set(drop_unused -Wl,--gc-sections)
  set(export_only_api
    LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:--no-undefined)
  # New phones and boards have pages of 16 KB. For Linux on aarch64, linkers allow for 64 KB.
  if(ANDROID)
    add_link_options(LINKER:-z,max-page-size=16384 LINKER:-z,common-page-size=16384)
  elseif(NOT architecture STREQUAL "aarch64")
    add_link_options(LINKER:-z,max-page-size=16384)
  endif()
endif()
