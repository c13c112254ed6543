#include "jit/cpu/vectors.hpp"

namespace dropjit::jit::cpu {

void print_ramp(Scope& vector, Ref ramp) {
  const std::vector<Ref>& operands = vector.kernel()[ramp].operands;
  const std::string name = vector.name(ramp);
  vector.print(
      "vectors.ll#ramp",
      {{"name", name},
       {"start", vector.name(operands[0])},
       {"step", vector.name(operands[1])},
       {"steps", vector.value(operands[1])},
       {"splat_first", [&] { vector.splat(name + ".firsts", Scalar::i64, name + ".first"); }},
       {"lane_numbers", lane_numbers(Scalar::i64, vector.lanes())}});
}

void print_active_lanes(const Scope& vector, const std::string& result, const Range& range) {
  vector.print(
      "vectors.ll#active_lanes",
      {{"name", result},
       {"first", range.begin},
       {"end", range.end},
       {"splat_count", [&] { vector.splat(result + ".counts", Scalar::i32, result + ".count"); }},
       {"lane_numbers", lane_numbers(Scalar::i32, vector.lanes())}});
}

void print_row_in_each_lane(const Scope& rows, const std::string& first) {
  rows.print("vectors.ll#row_in_each_lane",
             {{"first", first},
              {"splat_last", [&] { rows.splat(first + ".lasts", Scalar::i64, first + ".last"); }},
              {"splat_first", [&] { rows.splat(first + ".firsts", Scalar::i64, first); }},
              {"lane_numbers", lane_numbers(Scalar::i64, rows.lanes())}});
}

}  // namespace dropjit::jit::cpu
