#pragma once

#include <dropjit/compiled.hpp>

#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace dropjit::jit {

/// A few numbers that choose among the programs of one function.
using Settings = std::span<const std::int64_t>;
inline constexpr std::size_t max_settings = 64;

/// A call, as the dispatcher gets it.
struct Request {
  std::span<const Argument> arguments;
  std::optional<std::span<const Tensor>> outputs{};  ///< Absent if they are to be allocated.
  CallOptions options{};
  /// What else the program depends on. Each value is traced apart, and is like another shape.
  Settings settings{};
};

/// All that a plan depends on, as a list of numbers. It is built on the stack on every call, and
/// with it come the checks that depend on addresses.
class Signature {
 public:
  /// Throws if devices differ, or if an output is read-only or partly overlaps something.
  Signature(std::string_view program, const Request& request);
  Signature(const Signature&) = delete;
  Signature& operator=(const Signature&) = delete;

  std::span<const std::int64_t> numbers() const { return {numbers_.data(), end_}; }
  std::size_t hash() const;
  Device device() const { return device_; }
  /// For each argument, the output that is the same memory.
  std::span<const std::optional<std::size_t>> overwritten_by() const {
    return {overwritten_by_.data(), arguments_};
  }

 private:
  void add(std::int64_t number) { *end_++ = number; }
  void add(const Tensor& tensor);
  void check_output(std::string_view program, const Request& request, std::size_t index);

  std::array<std::int64_t, max_settings + 2 * max_arguments * (2 * max_rank + 6)> numbers_;
  std::int64_t* end_ = numbers_.data();
  Device device_;
  std::size_t arguments_;
  // In a union, so that a call pays to initialise only the entries that it has.
  union {
    std::array<std::optional<std::size_t>, max_arguments> overwritten_by_;
  };
};

/// Throws unless `outputs` have the types of `results`, and no two elements of one coincide.
void check_output_types(std::string_view program, std::span<const Tensor> outputs,
                        std::span<const TensorType> results);

/// Throws if a tensor that the function captured is on another device or overlaps an output.
void check_captured(std::string_view program, std::span<const Tensor> captured,
                    std::span<const Tensor> outputs, Device device);

}  // namespace dropjit::jit
