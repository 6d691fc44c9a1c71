# For WebAssembly, in place of the libraries: lite-SET.wasm for each instruction set. bindings/js
# supplies their imports, and names their exports.
file(GLOB capi_sources CONFIGURE_DEPENDS native/capi/*.cc)
add_library(lite_capi OBJECT ${capi_sources})
target_compile_definitions(lite_capi PRIVATE LITE_EXPORTS LITE_VERSION="${PROJECT_VERSION}")
target_compile_options(lite_capi PRIVATE ${small_code})

# One JavaScript thread makes every call, and a worker is far too dear to start for each predictor.
target_compile_definitions(lite_static PRIVATE LITE_ONE_CALLER)
set_property(SOURCE native/runtime/model_file.cc PROPERTY COMPILE_DEFINITIONS LITE_CHECKS_WEIGHTS)

# No export reaches the first, and each module has a copy of the second that lists only its own set.
set_property(SOURCE ${text_sources} native/kernels/isa.cc PROPERTY HEADER_FILE_ONLY ON)

set(exports ${PROJECT_SOURCE_DIR}/bindings/js/exports.txt)
foreach(isa IN LISTS isas)
  set(isa_list ${PROJECT_BINARY_DIR}/isa_${isa}.cc)
  file(CONFIGURE OUTPUT ${isa_list} CONTENT
    "#define LITE_MODULE_ISA(X, ...) X(${isa}, __VA_ARGS__)\n#include \"kernels/isa.cc\"\n")
  add_executable(lite-${isa} ${isa_list} $<TARGET_OBJECTS:lite_capi>)
  target_compile_definitions(lite-${isa} PRIVATE LITE_BUILT_ISAS="${isa}")
  target_link_libraries(lite-${isa} PRIVATE lite_static)
  set_target_properties(lite-${isa} PROPERTIES LINK_DEPENDS ${exports} UNITY_BUILD OFF)
  # From -O2 on the link would run Binaryen, of which conda-forge gives too old a release.
  target_link_options(lite-${isa} PRIVATE -O1 -Wl,--compress-relocations,--strip-debug
    --no-entry -sEXPORTED_FUNCTIONS=@${exports}
    -sALLOW_MEMORY_GROWTH -Wno-pthreads-mem-growth -sINITIAL_MEMORY=2MB -sMAXIMUM_MEMORY=4GB
    -sSTACK_SIZE=1MB -sDEFAULT_PTHREAD_STACK_SIZE=1MB
    -Wl,--stack-first  # So that an overflow traps, and overwrites nothing.
    -sFILESYSTEM=0 -sAUTO_NATIVE_LIBRARIES=0 -sAUTO_JS_LIBRARIES=0)
endforeach()
