#pragma once

// Compares a GPU's results with the CPU's.

#include "gpu.hpp"
#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace gpu {

inline dj::Compiled compile(dj::Function function,
                            dj::Specialize specialize = dj::Specialize::always) {
  return test::runtime().jit(std::move(function), {.specialize = specialize});
}

/// Calls `function` with a key and `data` on the CPU and on the GPU, and compares every bit.
inline void require_as_on_cpu(const dj::Compiled& function, const std::vector<dj::Tensor>& data) {
  std::vector<dj::Tensor> copies;
  copies.reserve(data.size());
  std::vector<dj::Argument> on_host{dj::key(7)};
  std::vector<dj::Argument> on_device = on_host;
  for (const dj::Tensor& tensor : data) {
    on_host.emplace_back(tensor);
    on_device.emplace_back(copies.emplace_back(to_device(tensor)));
  }
  const dj::Tensors expected = function.call(on_host);
  const dj::Tensors actual = function.call(on_device);
  for (std::size_t index = 0; index < expected.size(); ++index) {
    CAPTURE(index);
    REQUIRE(actual[index].device() == dj::Device::cuda());
    REQUIRE(same(actual[index], expected[index]));
  }
}

/// The sum in a GPU's documented order: neighbours are added, then neighbouring sums, and so on.
inline float pairwise_sum(std::vector<float> terms) {
  for (std::size_t distance = 1; distance < terms.size(); distance *= 2) {
    for (std::size_t at = 0; at + distance < terms.size(); at += 2 * distance) {
      terms[at] += terms[at + distance];
    }
  }
  return terms.at(0) + 0;
}

}  // namespace gpu
