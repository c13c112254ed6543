#include "c/arguments.hpp"

#include <algorithm>
#include <cstring>

namespace dropjit::c {
namespace {

DType read_dtype(const Parameter& parameter, const dropjit_tensor& tensor) {
  const auto [code, bits, lanes] = tensor.dtype;
  const std::optional<DType> dtype = find_dtype(static_cast<Encoding>(code), bits / 8);
  if (dtype && bits % 8 == 0 && lanes == 1) return *dtype;
  fail<TypeError>("{} has an unsupported dtype: code {}, {} bits, {} lanes", to_string(parameter),
                  code, bits, lanes);
}

Device read_device(const Parameter& parameter, const dropjit_tensor& tensor) {
  constexpr int pinned_host = 3;
  constexpr int cuda_managed = 13;
  const auto [type, index] = tensor.device;
  if (type == DROPJIT_DL_CPU || type == pinned_host) return Device::cpu();
  if ((type == DROPJIT_DL_CUDA || type == cuda_managed) && index >= 0) return Device::cuda(index);
  fail("{} is on an unsupported device: type {}, id {}", to_string(parameter), type, index);
}

}  // namespace

std::string to_string(const Parameter& parameter) {
  std::string text = std::string(parameter.function).append(": ").append(parameter.name);
  if (parameter.index) text.append("[").append(std::to_string(*parameter.index)).append("]");
  return text;
}

std::size_t declared_size(const Parameter& parameter, const void* given) {
  // A larger size means that the caller never set the field. Trusting it would read past the
  // struct.
  constexpr std::size_t largest = 4096;
  const std::size_t size = *static_cast<const std::size_t*>(given);
  if (size < sizeof size || size > largest || size % sizeof size != 0) {
    fail("{}.size must be the struct's sizeof, got {}", to_string(parameter), size);
  }
  return size;
}

void read_sized(const Parameter& parameter, const void* given, std::span<std::byte> known) {
  const std::span bytes(static_cast<const std::byte*>(given), declared_size(parameter, given));
  const std::size_t shared = std::min(bytes.size(), known.size());
  if (std::ranges::any_of(bytes.subspan(shared), [](std::byte b) { return b != std::byte{}; })) {
    fail("{} sets a field that is newer than this release, " DROPJIT_VERSION, to_string(parameter));
  }
  std::memcpy(known.data(), bytes.data(), shared);
}

Tensor read_tensor(const Parameter& parameter, const dropjit_tensor* given) {
  const dropjit_tensor& tensor = required(parameter, given);
  const DType dtype = read_dtype(parameter, tensor);
  ViewOptions view{.device = read_device(parameter, tensor)};
  if (tensor.ndim < 0) fail("{} has a negative ndim, {}", to_string(parameter), tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr) fail("{} has a null shape", to_string(parameter));

  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  try {
    if (tensor.strides != nullptr) view.strides.emplace(std::span(tensor.strides, rank));
    return {tensor.data != nullptr ? reinterpret_cast<void*>(address) : nullptr, dtype,
            Shape(std::span(tensor.shape, rank)), std::move(view)};
  } catch (const ValueError& error) {
    fail("{}: {}", to_string(parameter), error.what());
  }
}

std::optional<Key> read_plain_key(const dropjit_tensor* given) {
  if (given == nullptr) return std::nullopt;
  const auto& [data, device, ndim, dtype, shape, strides, byte_offset] = *given;
  const bool is_key = dtype.code == DROPJIT_DL_UINT && dtype.bits == 64 && dtype.lanes == 1 &&
                      ndim == 1 && shape != nullptr && shape[0] == 2;
  const bool is_plain = is_key && device.device_type == DROPJIT_DL_CPU && data != nullptr &&
                        byte_offset == 0 && (strides == nullptr || strides[0] == 1);
  if (!is_plain) return std::nullopt;
  dropjit_key key;
  std::memcpy(&key, data, sizeof key);
  return Key(key.seed, key.offset);
}

}  // namespace dropjit::c
