# Cross-compiles for WebAssembly, with the Emscripten whose programs are on the PATH.
execute_process(COMMAND em-config EMSCRIPTEN_ROOT OUTPUT_VARIABLE emscripten_root
  OUTPUT_STRIP_TRAILING_WHITESPACE)
include(${emscripten_root}/cmake/Modules/Platform/Emscripten.cmake)
# Memory is shared even where a page may start no thread, so that one module serves every page.
set(CMAKE_CXX_FLAGS_INIT "-msimd128 -pthread -fwasm-exceptions -sSUPPORT_LONGJMP=0")
