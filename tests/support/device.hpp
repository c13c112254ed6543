#pragma once

// The device that the tests in tests/semantics run on. Each test program links one implementation.

#include <dropjit/dropjit.hpp>

namespace dj = dropjit;

namespace test {

dj::Device device();

/// Uninitialised memory on the device, aligned to 64 bytes or more.
std::shared_ptr<void> allocate(std::size_t bytes);

/// Copies to and from the device. Both wait for all earlier calls to finish.
void upload(void* to, const void* from, std::size_t bytes);
void download(void* to, const void* from, std::size_t bytes);

}  // namespace test
