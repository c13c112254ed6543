#include <dropjit/argument.hpp>
#include <dropjit/tensor.hpp>

#include <cstring>

#include "jit/tensor/host_memory.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace {

/// Whether every byte offset in the view fits 64 bits, with room for the planner's arithmetic.
bool offsets_fit(const Shape& shape, const Strides& strides, std::size_t element_size) {
  constexpr std::int64_t limit = std::int64_t{1} << 59;
  std::int64_t span = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t reach = 0;
    const bool overflows = __builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach);
    if (overflows || reach <= -limit || reach >= limit) return false;
    span += std::abs(reach);
  }
  return span < limit && span * static_cast<std::int64_t>(element_size) < limit;
}

}  // namespace

std::string to_string(Device device) {
  return device.kind == DeviceKind::cpu ? "cpu" : jit::text("cuda:{}", device.index);
}

Tensor::Tensor(void* data, DType dtype, const Shape& shape, ViewOptions options)
    : data_(data),
      shape_(shape),
      size_(element_count(shape)),
      strides_(options.strides ? *options.strides : jit::row_major(shape)),
      owner_(std::move(options.owner)),
      device_(options.device.kind == DeviceKind::cpu ? Device::cpu() : options.device),
      dtype_(dtype),
      read_only_(options.read_only) {
  const std::size_t element_size = size_of(dtype);
  if (jit::is_key(dtype) && (shape.empty() || shape.back() != 2)) {
    jit::fail("tensor: {} is for keys, whose last extent is 2, but the shape is {}", dtype, shape);
  }
  if (rank() > max_rank + (jit::is_key(dtype) ? 1 : 0)) {
    jit::fail("tensor: rank {} is past the limit of {}", rank(), max_rank);
  }
  if (strides_.size() != rank()) {
    jit::fail("tensor: strides {} do not match shape {}", strides_, shape);
  }
  if (size_ > 0 && !offsets_fit(shape, strides_, element_size)) {
    jit::fail("tensor: the size in bytes of {} {} with strides {} overflows", dtype, shape,
              strides_);
  }
  if (size_ > 0 && data == nullptr) jit::fail("tensor: data is null, but the shape is {}", shape);
}

Tensor Tensor::empty(DType dtype, const Shape& shape) {
  std::shared_ptr<void> memory = jit::allocate_host(jit::byte_count(dtype, shape));
  void* data = memory.get();
  return {data, dtype, shape, {.owner = std::move(memory)}};
}

void* Tensor::data_as(DType dtype) const {
  if (dtype != dtype_ && !(jit::is_key(dtype) && jit::is_key(dtype_))) {
    jit::fail<TypeError>("tensor: its elements are {}, not {}", dtype_, dtype);
  }
  return data_;
}

Argument::Argument(const Tensor& tensor) : tensor_(&tensor), dtype_(tensor.dtype()) {
  if (jit::is_key(dtype_) && tensor.rank() == 1 && tensor.device() == Device::cpu()) {
    const auto* bytes = static_cast<const std::byte*>(tensor.data());
    std::memcpy(&words_[0], bytes, 8);
    std::memcpy(&words_[1], bytes + 8 * tensor.strides()[0], 8);
    tensor_ = nullptr;
  }
}

Argument::Argument(const Tensor&& tensor) : Argument(tensor) {
  if (tensor_ != nullptr) kept_ = *std::exchange(tensor_, nullptr);
}

}  // namespace dropjit
