#pragma once

#include <string>
#include <vector>

#include "fuzz/dice.hpp"
#include "fuzz/listing.hpp"

namespace dropjit::fuzz {

/// New lines that use some of `values`, and are likely to have the right types. The last line
/// defines their result. `values` may not be empty.
Listing grow(const std::vector<Definition>& values, Dice& dice);

}  // namespace dropjit::fuzz
