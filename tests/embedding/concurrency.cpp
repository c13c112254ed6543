// Many threads in the library at once. These also run under ThreadSanitizer, which cannot see into
// libgomp, so the runtimes get a parallel-for of their own.

#include <dropjit/dropjit.h>

#include <atomic>
#include <filesystem>
#include <latch>
#include <thread>

#include "embedding/scenario.hpp"
#include "support/stream.hpp"

namespace {

constexpr int thread_count = 6;
constexpr std::int64_t parallel_size = 70'000;

/// Runs `work` on `count` threads that start together.
void on_threads(int count, const std::function<void(int)>& work) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      work(index);
    });
  }
}

dj::RuntimeOptions in_memory(std::size_t max_kernels = 100) {
  return {.cache = {.disk = false, .max_kernels = max_kernels},
          .threads = 2,
          .parallel_for = on_threads};
}

/// Several kernels, with a workspace between them: a sum down a column does not fuse with its user.
std::pair<dj::Value, dj::Value> drop_and_count(dj::Value key, dj::Value x) {
  const dj::Value y = dj::dropout(key, x, 0.5);
  return {y, dj::sum(dj::reshape(y, {-1, 1})) * dj::sum(x)};
}

/// Checks a sample of `y`, the dropout of ones at p = 0.5, against the mask stream.
void expect_stream(const std::vector<float>& y, const dj::Key& key) {
  for (std::size_t i = 0; i < y.size(); i += 1 + y.size() / 50) {
    EXPECT(y[i] == (test::keeps(key, i, 0.5) ? 2.0F : 0.0F));
  }
}

void call_and_check(const dj::Compiled& function, int seed, std::int64_t size) {
  const std::vector<float> x(size, 1);
  std::vector<float> y(size, -1);
  float product = -1;
  function.into({dj::Tensor(y.data(), {size}), dj::Tensor(&product, {})}, dj::key(seed),
                dj::Tensor(x.data(), {size}));
  expect_stream(y, dj::key(seed));
  EXPECT(product == static_cast<float>(2 * std::ranges::count(y, 2.0F)) * static_cast<float>(size));
}

void one_runtime() {
  std::atomic<std::uint64_t> lines = 0;
  dj::RuntimeOptions options = in_memory();
  options.log = [&](std::string_view) { ++lines; };
  const dj::Runtime runtime(options);
  const dj::Compiled shared = runtime.jit(drop_and_count);
  on_threads(thread_count, [&](int thread) {
    const dj::Compiled own = runtime.jit(drop_and_count);
    for (int round = 0; round < 60; ++round) {
      const std::int64_t size = round % 20 == 1 ? parallel_size : 40 + round % 7;
      call_and_check(round % 3 == 0 ? own : shared, 100 * thread + round, size);
      EXPECT(runtime.stats().launches > 0);
    }
  });
  // Each kernel was compiled once, however many threads needed it.
  EXPECT(runtime.stats().compiles == runtime.stats().loaded_kernels);
  EXPECT(runtime.stats().compiles == lines);
}

/// Runtimes come and go on one disk cache, and evict kernels that other threads are running.
void several_runtimes() {
  std::string folder = std::filesystem::temp_directory_path() / "dropjit-runtimes-XXXXXX";
  EXPECT(mkdtemp(folder.data()) != nullptr);
  dj::RuntimeOptions options = in_memory(1);
  options.cache.disk = true;
  options.cache.directory = folder;
  const dj::Runtime lasting(options);
  const dj::Compiled shared = lasting.jit(drop_and_count);
  on_threads(thread_count, [&](int thread) {
    for (int round = 0; round < 10; ++round) {
      // The function outlives its runtime's handle.
      call_and_check(dj::Runtime(options).jit(drop_and_count), thread, 40 + round % 2);
      call_and_check(shared, round, 40 + thread % 2);
    }
  });
  EXPECT(lasting.stats().evictions > 0);
  std::filesystem::remove_all(folder);
}

void c_interface() {
  const dropjit_runtime_options options{.size = sizeof options, .threads = 1, .memory_only = 1};
  dropjit_runtime* runtime = nullptr;
  EXPECT(dropjit_runtime_create(&options, &runtime) == DROPJIT_OK);
  const auto body = [](void*, const dropjit_value* in, std::int32_t count) {
    const dropjit_setting train{.kind = DROPJIT_SETTING_BOOL, .integer = 1};
    dropjit_value y = 0;
    dropjit_apply("dropout", in, count, &train, 1, &y, 1, nullptr);
    return dropjit_return(&y, 1);
  };
  dropjit_function* function = nullptr;
  dropjit_compiled* traced = nullptr;
  EXPECT(dropjit_function_create(body, 3, nullptr, nullptr, &function) == DROPJIT_OK);
  EXPECT(dropjit_jit(runtime, function, nullptr, &traced) == DROPJIT_OK);
  on_threads(thread_count, [&](int thread) {
    EXPECT(std::string(dropjit_last_error()).empty());
    for (int round = 0; round < 200; ++round) {
      std::int64_t size = 40 + round % 3;
      std::vector<float> values(size, 1);
      const dropjit_tensor x = test::vector_view(values.data(), &size);
      const dropjit_key seed = dropjit_make_key(round);
      const dropjit_tensor key = dropjit_key_tensor(&seed);
      EXPECT(dropjit_dropout(runtime, DROPJIT_DROPOUT, &key, &x, 2 + thread, &x, nullptr) ==
             DROPJIT_VALUE_ERROR);
      EXPECT(dropjit_dropout(runtime, DROPJIT_DROPOUT, &key, &x, 0.5, &x, nullptr) == DROPJIT_OK);
      expect_stream(values, dj::key(round));
      EXPECT(std::string(dropjit_last_error()).ends_with("got " + std::to_string(2 + thread)));

      std::ranges::fill(values, 1);
      const dropjit_argument in[] = {
          {.tensor = &key}, {.tensor = &x}, {.kind = DROPJIT_ARGUMENT_REAL, .real = 0.5}};
      const dropjit_tensor* const out = &x;
      dropjit_type type;  // `dropjit_result_types` traces on every call.
      EXPECT(dropjit_result_types(traced, in, 3, &type, 1, nullptr) == DROPJIT_OK);
      EXPECT(type.shape[0] == size);
      EXPECT(dropjit_call(traced, in, 3, &out, 1, nullptr) == DROPJIT_OK);
      expect_stream(values, dj::key(round));
    }
  });
  dropjit_compiled_destroy(traced);
  dropjit_function_destroy(function);
  dropjit_runtime_destroy(runtime);
}

// GCC 12's sanitizers replace `malloc` with one whose locks `fork` does not take, so a child that
// allocates can deadlock. The child therefore traces and compiles only in the plain build.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool child_may_allocate = false;
#else
constexpr bool child_may_allocate = true;
#endif

/// Forks while other threads keep taking the library's locks, and while one is inside LLVM.
void fork_amid_threads() {
  dj::RuntimeOptions options = in_memory();
  options.threads = 1;
  const dj::Runtime runtime(options);
  const dj::Compiled function = runtime.jit(drop_and_count);
  const dj::Compiled twice = runtime.jit([](dj::Value x) { return x + x; });
  float number = 0;
  const dj::Tensor scalar(&number, {});
  twice.prepare({scalar});

  std::atomic<bool> done = false;
  on_threads(4, [&](int thread) {
    while (thread == 1 && !done) call_and_check(dj::Runtime(options).jit(drop_and_count), 1, 40);
    while (thread == 2 && !done) twice.prepare({scalar});
    while (thread == 3 && !done) runtime.stats();
    for (int round = 0; thread == 0 && round < 60; ++round) {
      EXPECT(test::succeeds_in_child([&] {
        twice.prepare({scalar});
        EXPECT(runtime.stats().compiles == 1);
        if (round % 15 != 0 || !child_may_allocate) return;
        call_and_check(function, round, 40);
        EXPECT(runtime.stats().compiles > 1);
        EXPECT(test::succeeds_in_child([&] { call_and_check(function, round, 40); }));
      }));
    }
    done = true;
  });
}

/// Exits while threads are compiling in NVRTC. Unlike LLVM's, NVRTC's static destructors do run.
void exit_amid_nvrtc(int compiles_before) {
  static std::atomic<int> compiles = 0;
  // This handler is registered before NVRTC loads, so it runs after NVRTC's destructors, and keeps
  // the process alive for a while.
  std::atexit([] { usleep(300'000); });
  for (int thread = 0; thread < 2; ++thread) {
    std::thread([] {
      const dj::Tensor x = dj::Tensor::empty(dj::DType::float32, {40});
      const dj::Compiled function = dj::Runtime(in_memory()).jit([](dj::Value key, dj::Value v) {
        return dj::dropout(key, v, 0.5);
      });
      for (;; ++compiles) EXPECT(!function.build({dj::key(1), x}, dj::Target::cuda()).empty());
    }).detach();
  }
  do usleep(100'000);
  while (compiles < compiles_before);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run_scenario(argc, argv,
                            {{"one_runtime", one_runtime},
                             {"several_runtimes", several_runtimes},
                             {"c_interface", c_interface},
                             {"fork_amid_threads", fork_amid_threads},
                             {"exit_amid_first_nvrtc", [] { exit_amid_nvrtc(0); }},
                             {"exit_amid_later_nvrtc", [] { exit_amid_nvrtc(3); }}});
}
