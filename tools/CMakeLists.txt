find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
# For cmake/Notices.cmake, where these targets cannot be seen.
get_target_property(cli11_include CLI11::CLI11 INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(json_include nlohmann_json::nlohmann_json INTERFACE_INCLUDE_DIRECTORIES)
set(DROPJIT_CLI11_INCLUDE ${cli11_include} PARENT_SCOPE)
set(DROPJIT_JSON_INCLUDE ${json_include} PARENT_SCOPE)

# The parts that need neither CLI11 nor the JSON library. They are optimised, and the tests link them.
add_library(dropjit_program_parts OBJECT filters.cpp inventory.cpp quantities.cpp terminal.cpp
                                         words.cpp)
target_include_directories(dropjit_program_parts PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(dropjit_program_parts PUBLIC dropjit::dropjit PRIVATE fmt::fmt-header-only)

add_executable(dropjit_program cleaning.cpp disassemble.cpp entries.cpp info.cpp main.cpp
                               program_file.cpp programs.cpp report.cpp stats.cpp targets.cpp)
set_target_properties(dropjit_program PROPERTIES OUTPUT_NAME dropjit)
target_compile_definitions(dropjit_program PRIVATE DROPJIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(dropjit_program PRIVATE dropjit::dropjit dropjit_program_parts CLI11::CLI11
                                              fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_link_options(dropjit_program PRIVATE LINKER:--gc-sections LINKER:--as-needed)
# Optimising CLI11 and the JSON library would double the time that they take to compile.
target_compile_options(dropjit_program PRIVATE -Og)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(components Object MCDisassembler TargetParser)
set(backends "")
foreach(backend IN LISTS DROPJIT_LLVM_BACKENDS)
  list(APPEND components ${backend}Info ${backend}Desc ${backend}Disassembler)
  string(APPEND backends "BACKEND(${backend})")
endforeach()
llvm_map_components_to_libnames(disassembler ${components})
target_link_libraries(dropjit_program PRIVATE ${disassembler})
target_include_directories(dropjit_program SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_source_files_properties(disassemble.cpp PROPERTIES COMPILE_DEFINITIONS
                                                       "DROPJIT_BACKENDS=${backends}")
