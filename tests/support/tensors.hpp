#pragma once

// Making and reading tensors on the device under test.

#include <string>
#include <vector>

#include "support/device.hpp"

namespace test {

using Bits = std::vector<std::uint64_t>;
using Numbers = std::vector<double>;

/// One runtime for all tests, so that a kernel compiled for one test serves the others.
const dj::Runtime& runtime();

/// Compiles `function` and calls it on the device under test.
dj::Tensors run(const dj::Function& function, dj::Arguments arguments, dj::JitOptions options = {});

/// Row-major tensors.
dj::Tensor from_bits(dj::DType dtype, const dj::Shape& shape, const Bits& bits);
dj::Tensor tensor(const dj::Shape& shape, const Numbers& values,
                  dj::DType dtype = dj::DType::float32);
dj::Tensor full(const dj::Shape& shape, double value, dj::DType dtype = dj::DType::float32);
/// Seeded values in [-2, 2) that are never 0, for a floating-point dtype.
dj::Tensor random(const dj::Shape& shape, unsigned seed, dj::DType dtype = dj::DType::float32);

/// Another view of the memory of `base`, starting `offset` elements on.
dj::Tensor view(const dj::Tensor& base, std::int64_t offset, const dj::Shape& shape,
                const dj::Strides& strides);
/// The slice at `index` along `axis`.
dj::Tensor member(const dj::Tensor& batch, std::int64_t index, std::size_t axis = 0);
/// The view whose axis `i` is axis `order[i]`.
dj::Tensor permuted(const dj::Tensor& base, const dj::Dims& order);

/// The elements in row-major order. `bits` gives every NaN the same bit pattern.
Bits bits(const dj::Tensor& tensor);
Numbers values(const dj::Tensor& tensor);
/// '1' for each element that is not 0, and '0' for each that is.
std::string pattern(const dj::Tensor& tensor);

}  // namespace test
