#include "dlpack.hpp"

namespace dropjit::python::dlpack {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr std::array<std::pair<DType, Code>, 11> codes = {{
    {DType::float32, Code::Float},
    {DType::uint64, Code::UInt},
    {DType::bfloat16, Code::Bfloat},
    {DType::float16, Code::Float},
    {DType::float64, Code::Float},
    {DType::boolean, Code::Bool},
    {DType::uint8, Code::UInt},
    {DType::int8, Code::Int},
    {DType::int16, Code::Int},
    {DType::int32, Code::Int},
    {DType::int64, Code::Int},
}};

nb::dlpack::dtype encode(const std::pair<DType, Code>& known) {
  return {static_cast<std::uint8_t>(known.second),
          static_cast<std::uint8_t>(8 * size_of(known.first)), 1};
}

DType decode(nb::dlpack::dtype given) {
  for (const auto& known : codes) {
    if (encode(known) == given) return known.first;
  }
  throw TypeError("dropjit has no dtype for DLPack's type code " + std::to_string(given.code) +
                  " with " + std::to_string(given.bits * given.lanes) + " bits");
}

Device decode(nb::dlpack::device given) {
  switch (given.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return Device::cpu();
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Device::cuda(given.device_id);
    default:
      throw ValueError("dropjit runs on the CPU and CUDA, not on DLPack's device type " +
                       std::to_string(given.device_type));
  }
}

/// A view of a capsule's tensor. There is none if it is read-only and `Array` is not.
template <class Array>
std::optional<Tensor> open(nb::handle capsule) {
  const auto array = std::make_shared<Array>();
  if (!nb::try_cast(capsule, *array, false)) return std::nullopt;
  return to_tensor({.data = const_cast<void*>(array->data()),
                    .device = {array->device_type(), array->device_id()},
                    .ndim = static_cast<std::int32_t>(array->ndim()),
                    .dtype = array->dtype(),
                    .shape = const_cast<std::int64_t*>(array->shape_ptr()),
                    .strides = const_cast<std::int64_t*>(array->stride_ptr())},
                   {.read_only = Array::ReadOnly, .owner = array});
}

}  // namespace

Tensor to_tensor(const nb::dlpack::dltensor& described, ViewOptions options) {
  const auto rank = static_cast<std::size_t>(described.ndim);
  options.device = decode(described.device);
  if (described.strides != nullptr) options.strides.emplace(std::span(described.strides, rank));
  auto* data = static_cast<std::byte*>(described.data);
  return {data != nullptr ? data + described.byte_offset : nullptr, decode(described.dtype),
          Shape(std::span(described.shape, rank)), std::move(options)};
}

nb::dlpack::dltensor describe(const Tensor& tensor) {
  const bool on_host = tensor.device().kind == DeviceKind::cpu;
  return {
      .data = tensor.data(),
      .device = {on_host ? nb::device::cpu::value : nb::device::cuda::value, tensor.device().index},
      .ndim = static_cast<std::int32_t>(tensor.rank()),
      .dtype = encode(*std::ranges::find(codes, tensor.dtype(), &std::pair<DType, Code>::first)),
      .shape = const_cast<std::int64_t*>(tensor.shape().begin()),
      .strides = const_cast<std::int64_t*>(tensor.strides().begin())};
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
  const nb::dlpack::dltensor described = describe(result);
  const std::vector<std::size_t> shape(result.shape().begin(), result.shape().end());
  const nb::ndarray<nb::array_api> array(
      described.data, shape.size(), shape.data(), as_capsule(result.owner()), described.strides,
      described.dtype, described.device.device_type, described.device.device_id);
  return invoke(import_like.get(), nb::cast(array), model);
}

void synchronize(Device device, void* stream) {
  static Imported wait("dropjit._dlpack", "synchronize");
  invoke(wait.get(), nb::int_(device.index), checked(PyLong_FromVoidPtr(stream)));
}

}  // namespace dropjit::python::dlpack
