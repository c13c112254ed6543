dropjit_layer(program_text literals.cpp program.cpp reader.cpp scanner.cpp signatures.cpp syntax.cpp
                           writer.cpp)
