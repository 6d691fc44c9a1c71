# liblite, shared and static, and what it installs.
include(CMakePackageConfigHelpers)
if(LITE_PYTHON)
  # The library goes inside the package, where `lite --cflags --libs` finds it.
  set(CMAKE_INSTALL_INCLUDEDIR lite/include)
  set(CMAKE_INSTALL_LIBDIR lite/lib)
endif()
include(GNUInstallDirs)

file(GLOB capi_sources CONFIGURE_DEPENDS native/capi/*.cc)
add_library(lite_capi OBJECT ${capi_sources})
target_compile_definitions(lite_capi PRIVATE LITE_EXPORTS LITE_VERSION="${PROJECT_VERSION}")
target_compile_options(lite_capi PRIVATE ${small_code})
target_sources(lite_static PRIVATE $<TARGET_OBJECTS:lite_capi>)

# A C program's linker knows nothing of the C++ runtime.
set(cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(APPEND cxx_libraries ${CMAKE_DL_LIBS})
target_link_libraries(lite_static INTERFACE -pthread ${cxx_libraries})
target_link_options(lite_static INTERFACE ${drop_unused})

add_library(lite_shared SHARED $<TARGET_OBJECTS:lite_capi>)
target_link_libraries(lite_shared PRIVATE lite_static)
target_link_options(lite_shared PRIVATE ${export_only_api})
if(LITE_SMALL)
  target_link_options(lite_shared PRIVATE $<$<CXX_COMPILER_ID:GNU>:-flto-partition=one>)
endif()
if(LITE_SMALL AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # RELRO pads the file to a whole page, which on aarch64 is 64 KB. So may the linker, to save a
  # page of memory.
  target_link_options(lite_shared PRIVATE LINKER:-z,norelro,-z,common-page-size=64)
endif()
if(NOT LITE_PYTHON)  # A wheel cannot hold the links.
  set_target_properties(lite_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

foreach(kind shared static)
  add_library(lite::${kind} ALIAS lite_${kind})
  set_target_properties(lite_${kind} PROPERTIES OUTPUT_NAME lite EXPORT_NAME ${kind})
  target_include_directories(lite_${kind} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/native/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

write_basic_package_version_file(lite-config-version.cmake COMPATIBILITY SameMajorVersion)
list(TRANSFORM cxx_libraries PREPEND -l)
list(JOIN cxx_libraries " " pc_cxx_libraries)
file(RELATIVE_PATH pc_include_dir
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/lite.pc.in lite.pc @ONLY)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lite)
install(TARGETS lite_shared lite_static EXPORT lite)
if(LITE_SMALL)
  # Another release of GCC would refuse the archive for its link-time code.
  set(archive ${CMAKE_INSTALL_LIBDIR}/liblite.a)
  install(CODE "execute_process(COMMAND ${CMAKE_OBJCOPY} -R .gnu.lto_* ${archive}
    WORKING_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")")
endif()
install(DIRECTORY native/include/ TYPE INCLUDE)
install(EXPORT lite NAMESPACE lite:: FILE lite-config.cmake DESTINATION ${config_dir})
install(FILES ${PROJECT_BINARY_DIR}/lite-config-version.cmake DESTINATION ${config_dir})
install(FILES ${PROJECT_BINARY_DIR}/lite.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
