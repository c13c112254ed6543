#pragma once

#include <dropjit/configurable.hpp>

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "jit/tensor/dtypes.hpp"

namespace dropjit::jit {

/// A call, as the dispatcher gets it.
struct CallRequest {
  std::span<const Argument> arguments;
  std::optional<std::span<const Tensor>> outputs{};  ///< Absent if they are to be allocated.
  CallOptions options{};
  /// A `Configurable`'s settings. As with shapes, each distinct list gets its own trace and plan.
  IntegerSettings settings{};

  std::span<const Tensor> given_outputs() const {
    return outputs.value_or(std::span<const Tensor>());
  }
};

/// Converts `outputs` for a `CallRequest`. An empty list means that they are to be allocated.
inline std::optional<std::span<const Tensor>> unless_empty(std::span<const Tensor> outputs) {
  return outputs.empty() ? std::nullopt : std::optional(outputs);
}

/// Everything that a plan depends on, as a list of numbers. It is built on the stack on every call.
/// Its constructor also makes the checks that depend on addresses, such as for overlap.
class Signature {
 public:
  /// Throws if devices differ, or if an output is read-only or partly overlaps something.
  Signature(std::string_view program, const CallRequest& request);
  Signature(const Signature&) = delete;
  Signature& operator=(const Signature&) = delete;

  std::span<const std::int64_t> numbers() const { return {numbers_.data(), end_}; }
  std::size_t hash() const;
  Device device() const { return device_; }
  /// For each argument, the index of the output that overwrites it in place, if any.
  std::span<const std::optional<std::size_t>> overwritten_by() const {
    return {overwritten_by_.data(), arguments_};
  }

 private:
  void add(std::int64_t number) { *end_++ = number; }
  void add(const Tensor& tensor);
  void check_output(std::string_view program, const CallRequest& request, std::size_t index);

  std::array<std::int64_t, max_settings + 2 * max_arguments * (2 * max_rank + 6)> numbers_;
  std::int64_t* end_ = numbers_.data();
  Device device_;
  std::size_t arguments_;
  // In a union, so that a call pays to initialise only the entries that it has.
  union {
    std::array<std::optional<std::size_t>, max_arguments> overwritten_by_;
  };
};

/// Whether a call on `device` can read `tensor`. Keys in host memory are usable on any device.
inline bool is_usable_on(const Tensor& tensor, Device device) {
  return tensor.device() == device || (is_key(tensor.dtype()) && tensor.device() == Device::cpu());
}

}  // namespace dropjit::jit
