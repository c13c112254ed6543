#include <cstring>

#include "support/device.hpp"

namespace test {

dj::Device device() { return dj::Device::cpu(); }

std::shared_ptr<void> allocate(std::size_t bytes) {
  return dj::Tensor::empty(dj::DType::uint8, {static_cast<std::int64_t>(bytes)}).owner();
}

void upload(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }

void download(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }

}  // namespace test
