#include "c/settings.hpp"

namespace dropjit::c {
namespace {

/// Written in place of a list's length if the list is absent.
constexpr std::int64_t no_list = -1;

}  // namespace

template <class Integer>
void SettingsList::add(const Integer* list, std::int64_t count) {
  add(list != nullptr ? count : no_list);
  for (std::int64_t index = 0; list != nullptr && index < count; ++index) add(list[index]);
}

SettingsList::SettingsList(std::int64_t choice, const dropjit_options& options) {
  add(choice);
  add(options.in_dims, options.in_dims_count);
  add(options.out_dims, options.out_dims_count);
  add(options.batch_size);
  add(options.randomness);
  add(options.eval == 0 ? 1 : 0);
  add(options.mask_shape, options.member_rank);
  add(options.global_shape, options.member_rank);
  add(options.offset, options.member_rank);
}

Configuration read_settings(IntegerSettings settings) {
  auto next = settings.begin();
  const auto number = [&] { return *next++; };
  const auto list = [&]() -> std::optional<Dims> {
    const std::int64_t count = number();
    if (count == no_list) return std::nullopt;
    Dims values;
    while (std::ssize(values) < count) values.push_back(number());
    return values;
  };
  // Braces evaluate from left to right.
  return {
      .choice = number(),
      .in_dims = list(),
      .out_dims = list(),
      .batch_size = number(),
      .randomness = modes.at(number()),
      .dropout = {
          .train = number() != 0, .mask_shape = list(), .global_shape = list(), .offset = list()}};
}

}  // namespace dropjit::c
