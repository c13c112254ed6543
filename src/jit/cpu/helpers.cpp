#include "jit/cpu/helpers.hpp"

#include "jit/cpu/types.hpp"
#include "jit/emit/template.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {

std::string Helpers::function(std::string_view helper, int lanes) {
  std::string name = text("@{}.x{}", helper, lanes);
  if (!definitions_.contains(name)) definitions_.emplace(name, define(helper, lanes));
  return name;
}

std::string Helpers::define(std::string_view helper, int lanes) {
  Slots slots = {
      {"lanes", std::to_string(lanes)},           {"i1", vector_type(Scalar::boolean, lanes)},
      {"i8", vector_type(Scalar::u8, lanes)},     {"i16", vector_type(Scalar::u16, lanes)},
      {"i32", vector_type(Scalar::u32, lanes)},   {"i64", vector_type(Scalar::u64, lanes)},
      {"float", vector_type(Scalar::f32, lanes)}, {"pair", vector_type(Scalar::pair, lanes)}};
  if (helper == "keep_block") {
    slots["philox"] = function("philox", lanes);
    slots["word_count"] = std::to_string(2 * lanes);
    slots["words"] = vector_type(Scalar::u32, 2 * lanes);
    slots["flags"] = vector_type(Scalar::boolean, 2 * lanes);
    slots["low_words"] = shuffle_mask(2 * lanes, [](int word) { return word & ~1; });
  } else if (helper == "draw_words") {
    slots["philox"] = function("philox", lanes);
    slots["lane_numbers"] = lane_numbers(Scalar::u64, lanes);
    slots["blocks"] = vector_type(Scalar::u64, 2 * lanes);
    slots["interleaved"] =
        shuffle_mask(2 * lanes, [&](int half) { return half / 2 + half % 2 * lanes; });
  } else if (helper.starts_with("draw")) {
    slots["keep_block"] = function("keep_block", lanes);
    slots["lane_numbers"] = lane_numbers(Scalar::u64, lanes);
  }
  const bool native = helper == "widen_float16" && lanes == 1
                          ? processor_.widens_lone_float16
                          : processor_.converts_float16 && helper.ends_with("_float16");
  return fill(text("llvm/helpers/{}{}.ll", helper, native ? "_native" : ""), slots);
}

std::string Helpers::definitions() const {
  std::string all;
  for (const auto& [name, definition] : definitions_) all += "\n" + definition;
  return all;
}

}  // namespace dropjit::jit::cpu
