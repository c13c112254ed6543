dropjit_layer(rules
  activation.cpp approximations.cpp arithmetic.cpp cast.cpp comparison.cpp dropout.cpp
  elementary.cpp key.cpp mask.cpp normalization.cpp pointwise.cpp promotion.cpp reduction.cpp
  registry.cpp shape.cpp storage.cpp)

add_subdirectory(attention)
