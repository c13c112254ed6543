// Measures the machine's peak rate of float32 multiply-adds. Every thread runs independent chains
// in registers, with AVX-512 or else AVX2. It prints the result as JSON, or null if the CPU has
// neither.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <optional>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace {

constexpr int steps = 1 << 22;
constexpr int rounds = 61;

struct InstructionSet {
  const char* name;
  int per_step;  ///< Multiply-adds: lanes times chains.
  /// Each chain repeats `x = x * factor + factor`, which tends to 1 for a factor of a half.
  float (*run)(float factor);
};

#if defined(__x86_64__)

// Enough chains to hide a latency of five cycles on two FMA units, and few enough for AVX2's 16
// registers.
constexpr int chains = 12;

[[gnu::target("avx2,fma")]] float run_avx2(float factor) {
  const __m256 factors = _mm256_set1_ps(factor);
  __m256 x[chains];
  for (int chain = 0; chain < chains; ++chain) x[chain] = factors + static_cast<float>(chain);
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll chains
    for (__m256& each : x) each = _mm256_fmadd_ps(each, factors, factors);
  }
  float sum = 0;
  for (const __m256& each : x) sum += each[0];
  return sum;
}

[[gnu::target("avx512f")]] float run_avx512(float factor) {
  const __m512 factors = _mm512_set1_ps(factor);
  __m512 x[chains];
  for (int chain = 0; chain < chains; ++chain) x[chain] = factors + static_cast<float>(chain);
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll chains
    for (__m512& each : x) each = _mm512_fmadd_ps(each, factors, factors);
  }
  float sum = 0;
  for (const __m512& each : x) sum += each[0];
  return sum;
}

#endif

std::optional<InstructionSet> widest() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return InstructionSet{"AVX-512", 16 * chains, run_avx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return InstructionSet{"AVX2", 8 * chains, run_avx2};
  }
#endif
  return std::nullopt;
}

int count_threads() {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads += 1;
  return threads;
}

double multiply_adds_a_second(const InstructionSet& set, int threads) {
  const auto start = std::chrono::steady_clock::now();
#pragma omp parallel for num_threads(threads)
  for (int thread = 0; thread < threads; ++thread) {
    volatile float opaque = 0.5F;  // The compiler may neither know the factor nor drop the result.
    opaque = set.run(opaque);
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return static_cast<double>(steps) * set.per_step * threads / time.count();
}

}  // namespace

int main() {
  const std::optional<InstructionSet> set = widest();
  if (!set) {
    std::puts("null");
    return 0;
  }
  const int threads = count_threads();
  double best = 0;  // Keep the best round: other load on the machine can only lower the rate.
  for (int round = 0; round < rounds; ++round) {
    best = std::max(best, multiply_adds_a_second(*set, threads));
  }
  std::printf("{\"instruction_set\": \"%s\", \"threads\": %d, \"multiply_adds_a_second\": %.0f}\n",
              set->name, threads, best);
}
