# The target `check_headers` compiles each header by itself, to show that it includes what it uses.

add_custom_target(check_headers)

# dropjit_check_headers(name extension PATTERN...) makes check_<name>, with a source file of that
# extension for each header that a pattern finds, in its folder or below.
function(dropjit_check_headers name extension)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  set(sources "")
  foreach(header IN LISTS headers)
    # Compiling a source file that includes its header before anything else is the same check.
    string(REGEX REPLACE "\\.hpp$" ".cpp" own_source ${PROJECT_SOURCE_DIR}/${header})
    if(header MATCHES "\\.hpp$" AND EXISTS ${own_source})
      file(STRINGS ${own_source} first_include REGEX "^#(include|define)" LIMIT_COUNT 1)
      cmake_path(GET header FILENAME file_name)
      string(REGEX REPLACE "^src/" "" from_src ${header})
      if(first_include MATCHES "\"(${from_src}|${file_name})\"")
        continue()
      endif()
    endif()
    set(source ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.${extension})
    # The declaration is for C, where a file must have one.
    file(CONFIGURE OUTPUT ${source} CONTENT
         "#include \"${PROJECT_SOURCE_DIR}/${header}\"\nextern int header_check;\n")
    list(APPEND sources ${source})
  endforeach()
  add_library(check_${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  set_target_properties(check_${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF
                                                 C_STANDARD 99 C_EXTENSIONS OFF)
  target_include_directories(check_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  add_dependencies(check_headers check_${name})
endfunction()

dropjit_check_headers(public_headers cpp include/*.hpp include/*.h)
dropjit_check_headers(c_headers c include/*.h)
dropjit_check_headers(c_headers_without_dlpack c include/*.h)
target_compile_definitions(check_c_headers_without_dlpack PRIVATE DROPJIT_NO_DLPACK)

dropjit_check_headers(internal_headers cpp src/*.hpp tools/*.hpp)
target_link_libraries(check_internal_headers PRIVATE dropjit_internal)

if(DROPJIT_BUILD_PYTHON)
  dropjit_check_headers(binding_headers cpp python/binding/*.hpp)
  target_include_directories(check_binding_headers SYSTEM PRIVATE
                             $<TARGET_PROPERTY:dropjit_python,INCLUDE_DIRECTORIES>)
endif()
