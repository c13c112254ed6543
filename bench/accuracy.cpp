// Measures the worst error of each elementary function against long double, and prints the table in
// docs/operations.md. It fails if an error is past its documented bound.
//
//   bench_accuracy [STRIDE]
//
// tries every STRIDE-th float32 bit pattern, and as many float64 values. A stride of 1 tries all.

#include <dropjit/dropjit.hpp>

#include <bit>
#include <charconv>
#include <cstdio>
#include <vector>

#include "reference/functions.hpp"
#include "reference/random.hpp"

namespace {

namespace dj = dropjit;
using reference::Elementary;
using reference::WorstError;

/// The worst error on `count` values of `sample(index)`.
template <class Float, class Sample>
WorstError measure(const dj::Runtime& runtime, const Elementary& function, std::uint64_t count,
                   Sample sample) {
  constexpr std::int64_t chunk = 1 << 16;
  const dj::Compiled compiled = runtime.jit(function.trace);
  std::vector<Float> x(chunk);
  std::vector<Float> y(chunk);
  WorstError worst;
  for (std::uint64_t first = 0; first < count; first += chunk) {
    for (std::size_t i = 0; i < chunk; ++i) x[i] = sample(first + i);
    compiled.into(dj::Tensor(y.data(), {chunk}), dj::Tensor(x.data(), {chunk}));
    for (std::size_t i = 0; i < chunk; ++i) worst.add(function, x[i], y[i]);
  }
  return worst;
}

/// Few random float64 bit patterns lie in the range where the functions are hard to compute, so
/// most samples are drawn from that range instead.
double draw_double(reference::Random& random) {
  if (random.one_in(8)) return std::bit_cast<double>(random.bits());
  return random.pick({0.25, 1.0, 2.0, 4.0, 8.0, 40.0, 760.0}) *
         std::ldexp(static_cast<double>(static_cast<std::int64_t>(random.bits())), -63);
}

/// The worst error of `pow`, over results of every size and bases both near 1 and far from it.
template <class Float>
WorstError measure_power(const dj::Runtime& runtime, std::uint64_t count) {
  constexpr std::int64_t chunk = 1 << 16;
  const dj::Compiled compiled = runtime.jit(dj::pow);
  reference::Random random(1);
  std::vector<Float> x(chunk);
  std::vector<Float> y(chunk);
  std::vector<Float> z(chunk);
  WorstError worst;
  for (std::uint64_t first = 0; first < count; first += chunk) {
    for (std::size_t i = 0; i < chunk; ++i)
      std::tie(x[i], y[i]) = reference::draw_power<Float>(random);
    compiled.into(dj::Tensor(z.data(), {chunk}), dj::Tensor(x.data(), {chunk}),
                  dj::Tensor(y.data(), {chunk}));
    for (std::size_t i = 0; i < chunk; ++i) worst.add_power(x[i], y[i], z[i]);
  }
  return worst;
}

bool parse(std::string_view text, std::uint32_t& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && number > 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::uint32_t stride = 251;
  if (argc > 2 || (argc == 2 && !parse(argv[1], stride))) {
    std::fputs("usage: bench_accuracy [STRIDE], where STRIDE is a positive integer\n", stderr);
    return 2;
  }
  const std::uint64_t count = (std::uint64_t{1} << 32) / stride;
  const dj::Runtime runtime({.cache = {.disk = false}});
  bool within = true;
  std::puts("| function | bound | float32 | at | float64 | at |\n|---|---|---|---|---|---|");
  const auto report = [&](std::string_view name, double bound, WorstError narrow, WorstError wide) {
    std::printf("| %s | %g | %.2f | %.6g | %.2f | %.6g |\n", std::string(name).c_str(), bound,
                narrow.error, narrow.at, wide.error, wide.at);
    within = within && std::max(narrow.error, wide.error) <= bound;
  };
  for (const Elementary& function : reference::elementary_functions) {
    reference::Random random(1);
    const WorstError narrow = measure<float>(runtime, function, count, [&](std::uint64_t index) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(index * stride));
    });
    const WorstError wide = measure<double>(runtime, function, count,
                                            [&](std::uint64_t) { return draw_double(random); });
    report(function.name, function.bound, narrow, wide);
  }
  report("pow", reference::power_bound, measure_power<float>(runtime, count),
         measure_power<double>(runtime, count));
  return within ? 0 : 1;
}
