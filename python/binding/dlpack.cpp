#include "dlpack.hpp"

#include <nanobind/ndarray.h>

#include <bit>

namespace dropjit::python::dlpack {
namespace {

DLDataType encode(DType dtype) {
  return {.code = static_cast<std::uint8_t>(encoding_of(dtype)),
          .bits = static_cast<std::uint8_t>(8 * size_of(dtype)),
          .lanes = 1};
}

DType decode(DLDataType given) {
  if (given.lanes == 1 && given.bits % 8 == 0) {
    if (const auto dtype = find_dtype(Encoding{given.code}, given.bits / 8U)) return *dtype;
  }
  throw TypeError("dropjit has no dtype for DLPack's type code " + std::to_string(given.code) +
                  " with " + std::to_string(given.bits * given.lanes) + " bits");
}

Device decode(DLDevice given) {
  switch (given.device_type) {
    case kDLCPU:
    case kDLCUDAHost: return Device::cpu();
    case kDLCUDA:
    case kDLCUDAManaged: return Device::cuda(given.device_id);
    default:
      throw ValueError("dropjit runs on the CPU and CUDA, not on DLPack's device type " +
                       std::to_string(given.device_type));
  }
}

/// A view of a capsule's tensor, or nothing if the tensor is read-only but `Array` is writable.
template <class Array>
std::optional<Tensor> open(nb::handle capsule) {
  const auto array = std::make_shared<Array>();
  if (!nb::try_cast(capsule, *array, false)) return std::nullopt;
  return to_tensor({.data = const_cast<void*>(array->data()),
                    .device = {static_cast<DLDeviceType>(array->device_type()), array->device_id()},
                    .ndim = static_cast<std::int32_t>(array->ndim()),
                    .dtype = std::bit_cast<DLDataType>(array->dtype()),
                    .shape = const_cast<std::int64_t*>(array->shape_ptr()),
                    .strides = const_cast<std::int64_t*>(array->stride_ptr()),
                    .byte_offset = 0},
                   {.read_only = Array::ReadOnly, .owner = array});
}

}  // namespace

Tensor to_tensor(const DLTensor& described, ViewOptions options) {
  const auto rank = static_cast<std::size_t>(described.ndim);
  options.device = decode(described.device);
  if (described.strides != nullptr) options.strides.emplace(std::span(described.strides, rank));
  auto* data = static_cast<std::byte*>(described.data);
  return {data != nullptr ? data + described.byte_offset : nullptr, decode(described.dtype),
          Shape(std::span(described.shape, rank)), std::move(options)};
}

DLTensor describe(const Tensor& tensor) {
  const auto [kind, index] = tensor.device();
  return {.data = tensor.data(),
          .device = {kind == DeviceKind::cpu ? kDLCPU : kDLCUDA, index},
          .ndim = static_cast<std::int32_t>(tensor.rank()),
          .dtype = encode(tensor.dtype()),
          .shape = const_cast<std::int64_t*>(tensor.shape().begin()),
          .strides = const_cast<std::int64_t*>(tensor.strides().begin()),
          .byte_offset = 0};
}

Tensor view(nb::handle object) {
  static Imported export_capsule("dropjit._dlpack", "export_capsule");
  static Imported refusal("dropjit._dlpack", "why_unreadable");
  throw_if_refused(invoke(refusal.get(), object));
  const nb::object capsule = invoke(export_capsule.get(), object);
  if (std::optional<Tensor> writable = open<nb::ndarray<>>(capsule)) return *writable;
  if (std::optional<Tensor> readable = open<nb::ndarray<nb::ro>>(capsule)) return *readable;
  throw TypeError("the __dlpack__ of " + class_name(object) + " gave no DLPack capsule");
}

void require_mutable(nb::handle object) {
  static Imported refusal("dropjit._dlpack", "why_unwritable");
  throw_if_refused(invoke(refusal.get(), object));
}

nb::object wrap(const Tensor& result, nb::handle model) {
  static Imported import_like("dropjit._dlpack", "import_like");
  const DLTensor described = describe(result);
  const std::vector<std::size_t> shape(result.shape().begin(), result.shape().end());
  const nb::ndarray<nb::array_api> array(described.data, shape.size(), shape.data(),
                                         as_capsule(result.owner()), described.strides,
                                         std::bit_cast<nb::dlpack::dtype>(described.dtype),
                                         described.device.device_type, described.device.device_id);
  return invoke(import_like.get(), nb::cast(array), model);
}

}  // namespace dropjit::python::dlpack
