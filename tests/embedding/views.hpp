#pragma once

// The tests' tensors and options, as the C interface takes them.

#include <dlpack/dlpack.h>
#include <dropjit/dropjit.h>

#include "support/tensors.hpp"

namespace test {

/// A `DLTensor` that keeps its tensor alive.
class View {
 public:
  View(dj::Tensor viewed) : tensor(std::move(viewed)) {
    const std::string name = dj::to_string(tensor.dtype());
    const int code = name == "bool"              ? 6
                     : name == "bfloat16"        ? kDLBfloat
                     : name.starts_with("float") ? kDLFloat
                     : name.starts_with("uint")  ? kDLUInt
                                                 : kDLInt;
    const bool on_host = tensor.device() == dj::Device::cpu();
    dl = {.data = tensor.data(),
          .device = {on_host ? kDLCPU : kDLCUDA, tensor.device().index},
          .ndim = static_cast<int>(tensor.rank()),
          .dtype = {static_cast<std::uint8_t>(code),
                    static_cast<std::uint8_t>(8 * dj::size_of(tensor.dtype())), 1},
          .shape = const_cast<std::int64_t*>(tensor.shape().begin()),
          .strides = const_cast<std::int64_t*>(tensor.strides().begin()),
          .byte_offset = 0};
  }
  View(const View&) = delete;

  operator const DLTensor*() const { return &dl; }

  const dj::Tensor tensor;
  DLTensor dl;
};

/// A runtime that is destroyed with its scope.
class Handle {
 public:
  explicit Handle(const dropjit_runtime_options* options = nullptr) {
    if (dropjit_runtime_create(options, &runtime_) != DROPJIT_OK) {
      throw std::runtime_error(dropjit_last_error());
    }
  }
  ~Handle() { dropjit_runtime_destroy(runtime_); }
  Handle(const Handle&) = delete;

  operator dropjit_runtime*() const { return runtime_; }

  dropjit_stats stats() const {
    dropjit_stats stats{.size = sizeof stats};
    dropjit_runtime_stats(runtime_, &stats);
    return stats;
  }

 private:
  dropjit_runtime* runtime_ = nullptr;
};

/// Options that batch the inputs along `Axes`.
template <std::int32_t... Axes>
dropjit_options batched(int randomness = DROPJIT_RANDOMNESS_ERROR) {
  static constexpr std::int32_t in_dims[] = {Axes...};
  return {.size = sizeof(dropjit_options),
          .in_dims = in_dims,
          .in_dims_count = sizeof...(Axes),
          .randomness = randomness};
}

/// "ok", or the kind of failure and its message.
inline std::string outcome(dropjit_status status) {
  const std::array kinds = {"ok", "error: ", "value: ", "type: "};
  return kinds.at(status) + std::string(status == DROPJIT_OK ? "" : dropjit_last_error());
}

}  // namespace test
