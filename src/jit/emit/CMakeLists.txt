file(GLOB_RECURSE templates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/templates/*)
add_custom_command(
  OUTPUT templates.inc
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/templates -DOUTPUT=templates.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedTemplates.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/EmbedTemplates.cmake
  COMMENT "Embedding the kernel templates"
  VERBATIM)

dropjit_layer(emit builder.cpp custom.cpp dump.cpp kernel.cpp passes.cpp storage.cpp template.cpp
                   verify.cpp templates.inc)
target_include_directories(dropjit_emit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
