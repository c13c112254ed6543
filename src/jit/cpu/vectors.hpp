#pragma once

// Prints the vectors that count along the lanes: templates/llvm/vectors.ll.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

void print_ramp(Scope& vector, Ref ramp);

/// Defines `result` as whether each lane, counted from `range.begin`, comes before `range.end`.
void print_active_lanes(const Scope& vector, const std::string& result, const Range& range);

/// Defines `rows.row()` as the rows from `first` up to `<first>.end`.
void print_row_in_each_lane(const Scope& rows, const std::string& first);

}  // namespace dropjit::jit::cpu
