cmake_minimum_required(VERSION 3.19)
project(lite_vulkan LANGUAGES CXX)

set(LITE_INCLUDE_DIR ${PROJECT_SOURCE_DIR}/../../include CACHE PATH "The folder of lite_backend.h")
option(LITE_WERROR "Make warnings errors" OFF)
if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Vulkan)
if(NOT Vulkan_FOUND OR NOT Vulkan_GLSLC_EXECUTABLE)
  message(FATAL_ERROR "The Vulkan backend needs Vulkan's headers, its loader and glslc."
    " On Debian or Ubuntu: apt-get install libvulkan-dev glslc")
endif()
include(shaders/shaders.cmake)

file(GLOB sources CONFIGURE_DEPENDS backend.cc device/*.cc kernels/*.cc)
add_library(lite_vulkan_objects OBJECT ${sources} ${shader_sources})
add_library(lite_vulkan_static STATIC $<TARGET_OBJECTS:lite_vulkan_objects>)
add_library(lite_vulkan_shared MODULE entry.cc $<TARGET_OBJECTS:lite_vulkan_objects>)
target_include_directories(lite_vulkan_objects PRIVATE . ${generated})
target_compile_options(lite_vulkan_objects PRIVATE -Wall -Wextra $<$<BOOL:${LITE_WERROR}>:-Werror>
  $<$<CONFIG:Release>:-Os>)
foreach(kind objects static shared)
  target_include_directories(lite_vulkan_${kind} PUBLIC include ${LITE_INCLUDE_DIR})
  target_link_libraries(lite_vulkan_${kind} PRIVATE Vulkan::Vulkan)
  set_target_properties(lite_vulkan_${kind} PROPERTIES OUTPUT_NAME lite_vulkan UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0 CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON)
endforeach()
add_library(lite::vulkan ALIAS lite_vulkan_static)

if(SKBUILD)
  set_target_properties(lite_vulkan_shared PROPERTIES PREFIX lib SUFFIX .so)
  install(TARGETS lite_vulkan_shared DESTINATION lite_vulkan)
else()
  include(GNUInstallDirs)
  install(TARGETS lite_vulkan_shared lite_vulkan_static LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(FILES include/lite_vulkan.h TYPE INCLUDE)
endif()
