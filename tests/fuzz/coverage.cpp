// Tells libFuzzer which basic blocks have run. GCC has only `-fsanitize-coverage=trace-pc`, whose
// callback libFuzzer rejects, so the linker sends those calls here instead.

#include <cstddef>
#include <cstdint>

namespace {

constexpr std::size_t counter_count = 1 << 17;

/// libFuzzer clears this section before each input, and reads it afterwards.
[[gnu::used, gnu::section("__libfuzzer_extra_counters"),
  gnu::aligned(64)]] std::uint8_t counters[counter_count];

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is the linker's.
extern "C" void __wrap___sanitizer_cov_trace_pc() {
  // Use a relative address, so that a seed gives the same run wherever the program is loaded.
  const std::uintptr_t block = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) -
                               reinterpret_cast<std::uintptr_t>(counters);
  std::uint8_t& counter = counters[(block * 0x9e3779b97f4a7c15 >> 32) % counter_count];
  if (counter != UINT8_MAX) ++counter;
}
