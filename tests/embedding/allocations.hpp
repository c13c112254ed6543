#pragma once

#include <cstddef>
#include <functional>

namespace test {

/// How often any thread takes memory from the heap while `work` runs.
std::size_t allocations_in(const std::function<void()>& work);

}  // namespace test
