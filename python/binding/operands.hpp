#pragma once

#include <dropjit/compiled.hpp>

#include <memory_resource>

#include "arrays.hpp"

namespace dropjit::python {

/// The arguments and outputs of one call. They also decide the call's device, its stream and the
/// array library of its results. Up to eight operands need no heap allocation.
class Operands {
 public:
  /// `function` names the function in errors. `arguments` and `outputs` are tuples, which must
  /// outlive this object. `outputs` may be null.
  Operands(const std::string& function, nb::handle arguments, nb::handle outputs);
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;

  /// False if an argument is neither an array nor a number. No other member may be called then.
  bool is_flat() const { return is_flat_; }

  Arguments arguments() const { return std::span<const Argument>(arguments_); }
  Outputs outputs() const { return std::span<const Tensor>(tensors_).first(output_count_); }
  const CallOptions& options() const { return options_; }

  /// Whether results and workspace must come from PyTorch's CUDA allocator.
  bool wants_pytorch_memory() const {
    return lead_.kind == Kind::pytorch && lead_.device.kind == DeviceKind::cuda;
  }

  /// Call these before and after a launch, with the GIL held.
  void before_run() const;
  void after_run() const;

  /// `result` as an array of the first data argument's kind.
  nb::object to_result(Tensor&& result) const {
    return to_array(std::move(result), lead_.kind, lead_.object);
  }

 private:
  /// The first operand of the highest precedence decides the device and the kind of the results.
  enum class Precedence : std::uint8_t { none, host_key, device_key, output, data };

  /// The operand that decides the device and the kind of the results.
  struct Lead {
    Precedence precedence = Precedence::none;
    Kind kind = Kind::numpy;
    nb::handle object = Py_None;
    Device device{};
  };

  const Tensor& add(nb::handle object, Kind kind, bool is_output);

  alignas(Argument) std::array<std::byte, 8 * (sizeof(Tensor) + sizeof(Argument))> space_;
  std::pmr::monotonic_buffer_resource memory_{space_.data(), space_.size()};
  std::pmr::vector<Tensor> tensors_{&memory_};  // The outputs come first.
  std::pmr::vector<Argument> arguments_{&memory_};
  nb::handle outputs_;
  Py_ssize_t output_count_;
  CallOptions options_;
  Lead lead_;
  nb::handle pytorch_data_;
  bool has_foreign_gpu_array_ = false;
  bool is_flat_ = true;
};

}  // namespace dropjit::python
