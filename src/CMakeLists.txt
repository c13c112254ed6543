# What any code that includes the internal headers needs.
add_library(dropjit_internal INTERFACE)
target_include_directories(dropjit_internal INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                      ${PROJECT_SOURCE_DIR}/src)
target_include_directories(dropjit_internal SYSTEM INTERFACE ${DROPJIT_FMT_INCLUDE})
target_compile_definitions(dropjit_internal INTERFACE DROPJIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(dropjit_internal INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

add_library(dropjit SHARED jit/process/no_destructors.cpp)
add_library(dropjit::dropjit ALIAS dropjit)
target_include_directories(dropjit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(dropjit PUBLIC cxx_std_20)
set_target_properties(dropjit PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR})
# A host may bring its own LLVM, so ours must not be seen from outside.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_property(TARGET dropjit APPEND PROPERTY LINK_DEPENDS ${exports})
target_link_options(dropjit PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions
                                    LINKER:--gc-sections LINKER:--as-needed)
# See jit/process/no_destructors.cpp.
target_link_options(dropjit PRIVATE LINKER:--wrap=__cxa_atexit LINKER:-z,nodelete)

# One layer of the library, as objects that the tests can also link.
function(dropjit_layer name)
  add_library(dropjit_${name} OBJECT ${ARGN})
  target_link_libraries(dropjit_${name} PUBLIC dropjit_internal)
  target_link_libraries(dropjit PRIVATE dropjit_${name})
  set_property(GLOBAL APPEND PROPERTY DROPJIT_LAYERS dropjit_${name})
endfunction()

add_subdirectory(jit)
add_subdirectory(rules)
add_subdirectory(c)

foreach(layer backend c runtime tensor)
  dropjit_tune_for_calls(dropjit_${layer})
endforeach()
