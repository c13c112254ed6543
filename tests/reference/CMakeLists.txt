# A plain reference for the library. It needs test_tensors and a device in the same program.
add_library(test_reference STATIC
  array.cpp catalogue.cpp draw_rows.cpp drawing.cpp placement.cpp pointwise_rows.cpp program.cpp
  reduction_rows.cpp reductions.cpp shape_rows.cpp)
target_link_libraries(test_reference PUBLIC test_main dropjit::dropjit)
# These loop over millions of elements.
set_source_files_properties(array.cpp placement.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(test_semantics PUBLIC test_reference)
