# Compiles each shader to SPIR-V inside a C++ source. It sets `generated` and `shader_sources`.
set(generated ${PROJECT_BINARY_DIR}/generated)

# Shaders get the public headers' enums as macros.
set(enums "")
foreach(header ${LITE_INCLUDE_DIR}/lite.h ${LITE_INCLUDE_DIR}/lite_params.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "LITE_[A-Z0-9_]+ = [0-9]+" members "${text}")
  list(TRANSFORM members REPLACE "(.+) = (.+)" "#define \\1 \\2u\n")
  string(APPEND enums ${members})
endforeach()
file(CONFIGURE OUTPUT ${generated}/enums.glsl CONTENT "${enums}" @ONLY)

# A suffix names a variant of the same source, which is compiled with that suffix's macro.
set(variants attention attention_long concat depthwise depthwise_long elementwise elementwise_long
  elementwise_checked elementwise_checked_long gather gemm gemm_long gemm_integers gemm_integers_dot
  gemm_integers_long layer_norm layer_norm_long layer_norm_subgroups pool quantized_depthwise
  quantized_depthwise_long reduce reduce_subgroups remap resize softmax softmax_subgroups
  unpack_sparse)
set(suffixes checked dot integers long subgroups)
set(suffix_macros REPORTS_FAULTS DOT_PRODUCTS INTEGERS LONG_PROGRAM SUBGROUPS)
file(GLOB shared_parts CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.glsl)
set(shader_sources ${generated}/shaders.cc)
set(declarations "")
set(definitions "")
foreach(variant ${variants})
  set(name ${variant})
  set(macros "")
  foreach(suffix macro IN ZIP_LISTS suffixes suffix_macros)
    if(name MATCHES "_${suffix}")
      string(REPLACE "_${suffix}" "" name ${name})
      list(APPEND macros -D${macro})
    endif()
  endforeach()
  set(source ${CMAKE_CURRENT_LIST_DIR}/${name}.comp)
  # Not optimized: that would inline every step's every function, before any can be folded away.
  add_custom_command(OUTPUT ${generated}/${variant}.inc VERBATIM
    COMMAND ${Vulkan_GLSLC_EXECUTABLE} --target-env=vulkan1.1 -Werror -mfmt=c ${macros}
      -I ${generated} ${source} -o ${generated}/${variant}.inc
    DEPENDS ${source} ${shared_parts} ${generated}/enums.glsl)
  list(APPEND shader_sources ${generated}/${variant}.inc)
  string(APPEND declarations "extern const Shader ${variant};\n")
  string(APPEND definitions "const uint32_t ${variant}_words[] =\n#include \"${variant}.inc\"\n;\n"
    "const Shader ${variant}{${variant}_words, sizeof ${variant}_words};\n")
endforeach()

file(CONFIGURE OUTPUT ${generated}/shaders.h @ONLY CONTENT [[
#pragma once
#include <cstddef>
#include <cstdint>
namespace lite_vulkan {
struct Shader {
  const uint32_t* words;
  size_t bytes;
};
namespace shaders {
@declarations@}
}
]])
file(CONFIGURE OUTPUT ${generated}/shaders.cc @ONLY CONTENT [[
#include "shaders.h"
namespace lite_vulkan::shaders {
@definitions@}
]])
set_property(SOURCE ${generated}/shaders.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
