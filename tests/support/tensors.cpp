#include "support/tensors.hpp"

#include <cmath>
#include <cstring>
#include <random>

#include "support/numbers.hpp"

namespace test {

const dj::Runtime& runtime() {
  static const dj::Runtime shared;
  return shared;
}

dj::Tensors run(const dj::Function& function, dj::Arguments arguments, dj::JitOptions options) {
  // Tests share the runtime. Always specialise, so that the shapes of earlier tests cannot make
  // this one get a generic kernel.
  if (options.specialize == dj::Specialize::automatic) options.specialize = dj::Specialize::always;
  return runtime().jit(function, options).call(arguments, {.device = device()});
}

dj::Tensor from_bits(dj::DType dtype, const dj::Shape& shape, const Bits& bits) {
  if (std::ssize(bits) != dj::element_count(shape)) {
    throw std::logic_error("the test's values do not fill " + dj::to_string(shape));
  }
  const std::size_t size = dj::size_of(dtype);
  std::vector<std::byte> bytes(bits.size() * size);
  for (std::size_t i = 0; i < bits.size(); ++i) std::memcpy(&bytes[i * size], &bits[i], size);
  const std::shared_ptr<void> memory = allocate(std::max<std::size_t>(bytes.size(), 1));
  if (!bytes.empty()) upload(memory.get(), bytes.data(), bytes.size());
  return {memory.get(), dtype, shape, {.device = device(), .owner = memory}};
}

dj::Tensor tensor(const dj::Shape& shape, const Numbers& values, dj::DType dtype) {
  Bits encoded;
  encoded.reserve(values.size());
  for (const double value : values) encoded.push_back(encode(dtype, value));
  return from_bits(dtype, shape, encoded);
}

dj::Tensor full(const dj::Shape& shape, double value, dj::DType dtype) {
  return from_bits(dtype, shape, Bits(dj::element_count(shape), encode(dtype, value)));
}

dj::Tensor random(const dj::Shape& shape, unsigned seed, dj::DType dtype) {
  std::mt19937 engine(seed);
  Numbers drawn(dj::element_count(shape));
  for (double& value : drawn) value = (static_cast<double>(engine() >> 16) + 0.5) / 0x1p14 - 2;
  return tensor(shape, drawn, dtype);
}

dj::Tensor view(const dj::Tensor& base, std::int64_t offset, const dj::Shape& shape,
                const dj::Strides& strides) {
  const auto size = static_cast<std::int64_t>(dj::size_of(base.dtype()));
  return {static_cast<void*>(static_cast<std::byte*>(base.data()) + offset * size),
          base.dtype(),
          shape,
          {.strides = strides, .device = base.device(), .owner = base.owner()}};
}

dj::Tensor member(const dj::Tensor& batch, std::int64_t index, std::size_t axis) {
  dj::Shape shape;
  dj::Strides strides;
  for (std::size_t other = 0; other < batch.rank(); ++other) {
    if (other == axis) continue;
    shape.push_back(batch.shape()[other]);
    strides.push_back(batch.strides()[other]);
  }
  return view(batch, batch.size() == 0 ? 0 : index * batch.strides()[axis], shape, strides);
}

dj::Tensor permuted(const dj::Tensor& base, const dj::Dims& order) {
  dj::Shape shape;
  dj::Strides strides;
  for (const std::int64_t axis : order) {
    shape.push_back(base.shape()[axis]);
    strides.push_back(base.strides()[axis]);
  }
  return view(base, 0, shape, strides);
}

Bits bits(const dj::Tensor& tensor) {
  if (tensor.size() == 0) return {};
  std::vector<std::int64_t> offsets = {0};
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < tensor.shape()[axis]; ++i) {
        longer.push_back(offset + i * tensor.strides()[axis]);
      }
    }
    offsets = std::move(longer);
  }

  const auto size = static_cast<std::int64_t>(dj::size_of(tensor.dtype()));
  const auto [low, high] = std::ranges::minmax(offsets);
  std::vector<std::byte> bytes((high - low + 1) * size);
  const std::byte* first = static_cast<const std::byte*>(tensor.data()) + low * size;
  if (tensor.device() == dj::Device::cpu()) {
    std::memcpy(bytes.data(), first, bytes.size());
  } else {
    download(bytes.data(), first, bytes.size());
  }

  Bits result(offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    std::memcpy(&result[i], &bytes[(offsets[i] - low) * size], size);
    if (std::isnan(decode(tensor.dtype(), result[i]))) result[i] = encode(tensor.dtype(), NAN);
  }
  return result;
}

Numbers values(const dj::Tensor& tensor) {
  Numbers result;
  for (const std::uint64_t element : bits(tensor))
    result.push_back(decode(tensor.dtype(), element));
  return result;
}

std::string pattern(const dj::Tensor& tensor) {
  std::string result;
  for (const double value : values(tensor)) result += value != 0 ? '1' : '0';
  return result;
}

}  // namespace test
