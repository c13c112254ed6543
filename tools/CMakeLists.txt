find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_executable(dropjit_program commands.cpp disassemble.cpp filters.cpp inventory.cpp
                               machine.cpp main.cpp terminal.cpp)
set_target_properties(dropjit_program PROPERTIES OUTPUT_NAME dropjit)
target_link_libraries(dropjit_program PRIVATE dropjit_cache dropjit_process dropjit_text CLI11::CLI11
                                              nlohmann_json::nlohmann_json)
target_link_options(dropjit_program PRIVATE LINKER:--gc-sections LINKER:--as-needed)
# Optimising CLI11 and the JSON library would double the time that they take to compile.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(commands.cpp PROPERTIES COMPILE_OPTIONS -Og)

# Of the back ends it takes only the files that examine the machine. So it holds no loader, and
# could not run a cached kernel if it tried.
function(borrow_objects stage folder)
  foreach(file IN LISTS ARGN)
    set_source_files_properties(${PROJECT_SOURCE_DIR}/src/jit/${folder}/${file}
      TARGET_DIRECTORY dropjit_${stage} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_sources(dropjit_program PRIVATE
                   "$<FILTER:$<TARGET_OBJECTS:dropjit_${stage}>,INCLUDE,/${file}>")
  endforeach()
endfunction()
borrow_objects(cpu cpu threads.cpp)
borrow_objects(llvm cpu processor.cpp)
borrow_objects(cuda cuda describe.cpp driver.cpp nvrtc.cpp)
target_link_libraries(dropjit_program PRIVATE OpenMP::OpenMP_CXX)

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
