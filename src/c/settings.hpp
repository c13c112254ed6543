#pragma once

// Each C operation is one `Configurable`, whose settings encode the options of a call. So the
// limits on any function's cached plans and compiles also hold for it, however the options vary.

#include <dropjit/dropjit.h>
#include <dropjit/configurable.hpp>
#include <dropjit/dropout.hpp>
#include <dropjit/transforms.hpp>

#include <array>
#include <string_view>

namespace dropjit::c {

/// The operation that each `dropjit_variant` stands for.
inline constexpr std::array<std::string_view, 7> variants = {
    "dropout",       "feature_dropout",      "dropout1d", "dropout2d", "dropout3d",
    "alpha_dropout", "feature_alpha_dropout"};

/// Indexed by `dropjit_randomness`.
inline constexpr std::array<Randomness, 3> modes = {Randomness::error, Randomness::same,
                                                    Randomness::different};

/// The options that a trace depends on, written as integers without allocating.
class SettingsList {
 public:
  /// The options must have passed `check_options`.
  SettingsList(std::int64_t choice, const dropjit_options& options);

  IntegerSettings settings() const { return std::span(numbers_.data(), size_); }

 private:
  void add(std::int64_t number) { numbers_[size_++] = number; }
  template <class Integer>
  void add(const Integer* list, std::int64_t count);

  std::array<std::int64_t, max_settings> numbers_;
  std::size_t size_ = 0;
};

/// The options that `read_settings` decodes from a `SettingsList`.
struct Configuration {
  std::int64_t choice = 0;  ///< The variant, the dtype to cast to, or the count to split into.
  std::optional<Dims> in_dims;
  std::optional<Dims> out_dims;
  std::int64_t batch_size = 0;
  Randomness randomness = Randomness::error;
  DropoutOptions dropout;
};

Configuration read_settings(IntegerSettings settings);

}  // namespace dropjit::c
