dropjit_layer(rules
  activation.cpp approximations.cpp arithmetic.cpp cast.cpp comparison.cpp dropout.cpp
  elementary.cpp joining.cpp key.cpp logic.cpp mask.cpp noise.cpp normalization.cpp pointwise.cpp
  power.cpp promotion.cpp range.cpp reduction.cpp registry.cpp scatter.cpp shape.cpp slicing.cpp
  statistics.cpp storage.cpp trigonometry.cpp)

add_subdirectory(attention)
