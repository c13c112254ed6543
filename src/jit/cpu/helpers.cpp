#include "jit/cpu/helpers.hpp"

#include <array>
#include <vector>

#include "jit/cpu/types.hpp"
#include "jit/cpu/writer.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cpu {
namespace {

/// Pairs of a helper and a helper that it calls. The caller's template has a slot named after the
/// callee.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> calls = {{
    {"draw_across", "philox_run"},
    {"draw_bits", "philox_run"},
    {"draw_group", "philox"},
    {"draw_numbers", "draw_words"},
    {"draw_words", "philox_run"},
    {"keep_block", "philox"},
    {"narrow_register_to_bfloat16", "narrow_bfloat16"},
}};

/// A vector constant with the amounts to add to the two words of the key, for each of Philox's ten
/// rounds.
std::string key_steps() {
  std::vector<std::string> steps;
  steps.reserve(10);
  for (std::uint32_t round = 0; round < 10; ++round) {
    steps.push_back(text("i32 u0x{:x}, i32 u0x{:x}", round * 0x9e3779b9U, round * 0xbb67ae85U));
  }
  return text("<{}>", join(steps));
}

/// The slots of templates/llvm/philox.ll and of the helpers that draw, which compute one Philox
/// block in each lane.
std::vector<Slot> philox_slots(int lanes, const Processor& processor) {
  // The first half of a register's Philox blocks goes to its even lanes, and the second half to its
  // odd lanes.
  const int width = std::min(lanes, processor.lanes / 2);
  std::vector<std::string> dealt(static_cast<std::size_t>(lanes));
  const auto lane_of = [&](int block) {
    const int place = block % width * 2;
    return block - block % width + place % width + place / width;
  };
  for (int block = 0; block < lanes; ++block) {
    dealt[static_cast<std::size_t>(lane_of(block))] = text("i64 {}", block);
  }
  const auto gathered = [&](int half) { return lane_of(half / 2) + half % 2 * lanes; };
  // Each 32-bit word becomes four 16-bit halves: low, high, high, low. That is the word itself, and
  // then the word with its halves swapped.
  const auto with_swapped = [](int half) {
    return half / 8 * 8 + half / 4 * 2 + (half % 4 + 1) / 2 % 2;
  };
  return {{"lane_numbers", lane_numbers(Scalar::u64, lanes)},
          {"key_steps", key_steps()},
          {"word_count", 2 * lanes},
          {"words", vector_type(Scalar::u32, 2 * lanes)},
          {"flags", vector_type(Scalar::boolean, 2 * lanes)},
          {"low_words", shuffle_mask(2 * lanes, [](int word) { return word & ~1; })},
          {"dealt_numbers", text("<{}>", join(dealt))},
          {"gathered", shuffle_mask(2 * lanes, gathered)},
          {"with_swapped", shuffle_mask(16, with_swapped)}};
}

}  // namespace

std::string Helpers::function(std::string_view helper, int lanes) {
  std::string name = text("@{}.x{}", helper, lanes);
  if (!definitions_.contains(name)) definitions_.emplace(name, define(helper, lanes));
  return name;
}

std::string Helpers::define(std::string_view helper, int lanes) {
  std::vector<Slot> slots = {{"lanes", lanes},
                             {"i1", vector_type(Scalar::boolean, lanes)},
                             {"i8", vector_type(Scalar::u8, lanes)},
                             {"i16", vector_type(Scalar::u16, lanes)},
                             {"i32", vector_type(Scalar::u32, lanes)},
                             {"i64", vector_type(Scalar::u64, lanes)},
                             {"float", vector_type(Scalar::f32, lanes)},
                             {"pair", vector_type(Scalar::pair, lanes)}};
  for (const auto& [caller, callee] : calls) {
    if (caller == helper) slots.emplace_back(callee, function(callee, lanes));
  }
  const bool draws =
      helper.starts_with("philox") || helper.starts_with("draw_") || helper.starts_with("keep_");
  const bool native = helper == "widen_float16" && lanes == 1
                          ? processor_.widens_lone_float16
                          : processor_.converts_float16 && helper.ends_with("_float16");
  Writer writer;
  writer.print(text("helpers/{}{}.ll", helper, native ? "_native" : ""),
               {slots, draws ? philox_slots(lanes, processor_) : std::vector<Slot>()});
  return writer.finish();
}

std::string Helpers::definitions() const {
  std::string all;
  for (const auto& [name, definition] : definitions_) all += "\n" + definition;
  return all;
}

}  // namespace dropjit::jit::cpu
