#include <latch>
#include <thread>
#include <vector>

#include "cache/fakes.hpp"
#include "support/catch.hpp"

namespace dropjit::test {
namespace {

using jit::KernelCache;

TEST_CASE("a kernel comes from memory, else from disk, else from the compiler") {
  FakeBackend backend;
  KernelCache first({}, {});
  CHECK(serves(first, backend, numbered_step(1)));
  CHECK(serves(first, backend, numbered_step(1)));
  CHECK(first.stats().compiles == 1);
  CHECK(first.stats().memory_hits == 1);
  KernelCache second({}, {});
  CHECK(serves(second, backend, numbered_step(1)));
  CHECK(second.stats().disk_hits == 1);
  CHECK(backend.fake.compiles == 1);
}

}  // namespace
}  // namespace dropjit::test
