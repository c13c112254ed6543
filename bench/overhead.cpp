// Warm calls on 16 elements. With train:0 the kernel draws nothing, and the time is the overhead of
// the call. With train:1 it includes deriving two keys and drawing their masks.

#include <dropjit/dropjit.h>
#include <dropjit/dropjit.hpp>

#include <benchmark/benchmark.h>

namespace dj = dropjit;

namespace {

const dj::Runtime& runtime() {
  static const dj::Runtime shared({.cache = {.disk = false}});
  return shared;
}

struct Buffers {
  float x[16] = {};
  float bias[8] = {};
  float residual[16] = {};
  float y[16] = {};
};

/// Times `call`, after an untimed first call that compiles the kernel.
template <class Call>
void time_warm(benchmark::State& state, const Call& call) {
  call();
  for ([[maybe_unused]] auto iteration : state) call();
}

void dropout(benchmark::State& state) {
  const bool train = state.range(0) != 0;
  const dj::Compiled function = runtime().jit(dj::vmap(
      [=](dj::Value key, dj::Value x, dj::Value p) { return dj::dropout(key, x, p, train); },
      {.in_dims = {dj::unbatched, 0, dj::unbatched}, .randomness = dj::Randomness::different}));
  Buffers memory;
  const dj::Tensor x(memory.x, {2, 8});
  const dj::Tensor y(memory.y, {2, 8});
  time_warm(state, [&] { function.into(y, dj::key(42), x, 0.1); });
}

/// Calls the block as a tensor library would, making new views for every call.
void block_with_new_views(benchmark::State& state) {
  const dj::Compiled function = runtime().jit(dj::vmap(
      [train = state.range(0) != 0](dj::Value key, dj::Value x, dj::Value bias,
                                    dj::Value residual) {
        return dj::dropout(key, x + bias, 0.1, train) + residual;
      },
      {.in_dims = {dj::unbatched, 0, dj::unbatched, 0}, .randomness = dj::Randomness::different}));
  Buffers memory;
  time_warm(state, [&] {
    function.into(dj::Tensor(memory.y, {2, 8}), dj::key(42), dj::Tensor(memory.x, {2, 8}),
                  dj::Tensor(memory.bias, {8}), dj::Tensor(memory.residual, {2, 8}));
  });
}

void dropout_from_c(benchmark::State& state) {
  dropjit_runtime_options settings{};
  settings.size = sizeof settings;
  settings.memory_only = 1;
  dropjit_runtime* handle = nullptr;
  dropjit_runtime_create(&settings, &handle);

  Buffers memory;
  std::int64_t shape[] = {2, 8};
  const dropjit_tensor x{
      memory.x, {DROPJIT_DL_CPU, 0}, 2, {DROPJIT_DL_FLOAT, 32, 1}, shape, nullptr, 0};
  dropjit_tensor y = x;
  y.data = memory.y;
  const dropjit_key seed = dropjit_make_key(42);
  const dropjit_tensor key = dropjit_key_tensor(&seed);
  const std::int32_t in_dims[] = {DROPJIT_UNBATCHED, 0};
  dropjit_options options{};
  options.size = sizeof options;
  options.in_dims = in_dims;
  options.in_dims_count = 2;
  options.randomness = DROPJIT_RANDOMNESS_DIFFERENT;
  options.eval = state.range(0) == 0 ? 1 : 0;

  time_warm(state, [&] {
    if (dropjit_dropout(handle, DROPJIT_DROPOUT, &key, &x, 0.1, &y, &options) != DROPJIT_OK) {
      throw std::runtime_error(dropjit_last_error());
    }
  });
  dropjit_runtime_destroy(handle);
}

BENCHMARK(dropout)->ArgName("train")->DenseRange(0, 1);
BENCHMARK(block_with_new_views)->ArgName("train")->DenseRange(0, 1);
BENCHMARK(dropout_from_c)->ArgName("train")->DenseRange(0, 1);

}  // namespace

BENCHMARK_MAIN();
