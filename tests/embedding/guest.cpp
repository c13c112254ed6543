// What a host application may expect: the library uses the host's hooks, and leaves the rest of the
// process alone.

#include <ctime>
#include <filesystem>
#include <set>
#include <thread>

#include "embedding/allocations.hpp"
#include "embedding/surroundings.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace {

/// The row is too long for its sum to be fused, so the sum passes between kernels in a workspace.
dj::Value centre(dj::Value key, dj::Value x, dj::Value p) {
  return dj::dropout(key, x - dj::sum(x - 1) + x - 1, p);
}

/// A call on ones, whose result is the stream's mask.
struct Job {
  explicit Job(const dj::Runtime& runtime, std::int64_t size = 300'000)
      : function(runtime.jit(centre)), x(test::full({size}, 1)), y(test::full({size}, 0)) {}

  void run(int seed = 1, double p = 0.5) const { function.into(y, dj::key(seed), x, p); }
  bool is_right(int seed = 1, double p = 0.5) const {
    return test::pattern(y) == test::stream(dj::key(seed), p, y.size());
  }
  bool is_untouched() const { return test::pattern(y).find('1') == std::string::npos; }

  dj::Compiled function;
  dj::Tensor x;
  dj::Tensor y;
};

struct HostFault {};

}  // namespace

TEST_CASE("results and workspace come from the host's allocator, and all go back to it") {
  std::vector<std::weak_ptr<void>> given;
  {
    const dj::Runtime runtime({.allocator = [&](std::size_t bytes, dj::Device device, void*) {
      CHECK(device == dj::Device::cpu());
      std::shared_ptr<void> memory = test::allocate(bytes);
      given.push_back(memory);
      return memory;
    }});
    const Job job(runtime);
    job.run();
    CHECK(job.is_right());
    CHECK(given.size() == 1);

    const dj::Tensor result = job.function(dj::key(1), job.x, 0.5);
    REQUIRE(given.size() == 2);
    CHECK(result.data() == given.back().lock().get());
    CHECK(test::bits(result) == test::bits(job.y));
  }
  for (const std::weak_ptr<void>& memory : given) CHECK(memory.expired());
}

TEST_CASE("an allocator that fails leaves the outputs and the runtime as they were") {
  std::function<std::shared_ptr<void>(std::size_t)> allocate;
  const Job job(dj::Runtime(
      {.allocator = [&](std::size_t bytes, dj::Device, void*) { return allocate(bytes); }}));

  allocate = [](std::size_t) -> std::shared_ptr<void> { throw HostFault(); };
  CHECK_THROWS_AS(job.run(), HostFault);
  allocate = [](std::size_t) { return nullptr; };
  CHECK_THROWS_WITH(job.run(), ContainsSubstring("allocator gave no memory"));
  CHECK(job.is_untouched());

  allocate = test::allocate;
  job.run();
  CHECK(job.is_right());
}

TEST_CASE("large kernels go through the host's parallel-for, whatever becomes of it") {
  std::vector<int> counts;
  int tasks_run = 3;
  bool throws = false;
  const dj::Runtime runtime({.threads = 3, .parallel_for = [&](int count, const auto& task) {
                               counts.push_back(count);
                               if (throws) throw HostFault();
                               for (int index = tasks_run; index-- > 0;) task(index);
                             }});
  Job(runtime, 100).run();
  CHECK(counts.empty());

  const Job job(runtime);
  SECTION("it runs its tasks") {}
  SECTION("it drops its tasks") { tasks_run = 0; }
  SECTION("it throws once") {
    throws = true;
    CHECK_THROWS_AS(job.run(), HostFault);
    throws = false;
  }
  job.run();
  CHECK(job.is_right());
  CHECK(std::ranges::max(counts) == 3);
}

TEST_CASE("a log sink may call the runtime, and may throw") {
  std::optional<dj::Runtime> runtime;
  std::vector<std::uint64_t> compiles;
  runtime.emplace(dj::RuntimeOptions{.cache = {.disk = false}, .log = [&](std::string_view line) {
                                       CHECK(line.starts_with("compiled "));
                                       compiles.push_back(runtime->stats().compiles);
                                       if (compiles.size() == 1) throw HostFault();
                                     }});
  const Job job(*runtime, 100);
  CHECK_THROWS_AS(job.run(), HostFault);
  CHECK(job.is_untouched());
  job.run();
  CHECK(job.is_right());
  // The log got one line for each kernel, and the first kernel was not compiled again.
  CHECK(compiles.size() == runtime->stats().loaded_kernels);
  CHECK(compiles.back() == compiles.size());
}

TEST_CASE("a warm call into the caller's outputs allocates nothing") {
  // One job runs on the calling thread, one on some of OpenMP's threads, and one on all of them.
  const dj::Runtime runtime({.threads = 4});
  const std::array jobs = {Job(runtime, 100), Job(runtime, 70'000), Job(runtime)};
  const auto run_all = [&](int seed, double p) {
    return test::allocations_in([&] {
      for (const Job& job : jobs) job.run(seed, p);
    });
  };
  CHECK(run_all(1, 0.5) > 0);
  run_all(1, 0.5);
  CHECK(run_all(2, 0.25) == 0);
  for (const Job& job : jobs) CHECK(job.is_right(2, 0.25));
}

TEST_CASE("calls from inside the host's own OpenMP region work, and allocate nothing") {
  const dj::Runtime runtime({.threads = 2});
  const std::array jobs = {Job(runtime), Job(runtime)};
  std::size_t allocations = 1;
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(static, 1)
    for (int index = 0; index < 2; ++index) jobs[index].run(index);
#pragma omp single
    allocations = test::allocations_in([&] { jobs[0].run(0); });
  }
  CHECK(jobs[0].is_right(0));
  CHECK(jobs[1].is_right(1));
  CHECK(allocations == 0);
}

// This has a process to itself, because LLVM's OpenMP would reuse other tests' idle workers.
TEST_CASE("a call keeps to the size of the host's OpenMP team", "[.][team]") {
  const Job job(dj::Runtime({.threads = 8}));
  const auto thread_ids = [] {
    return std::set<std::filesystem::path>(std::filesystem::directory_iterator("/proc/self/task"),
                                           {});
  };
  // A new thread has no OpenMP team yet, so every worker that the call uses shows as a new thread.
  const auto workers_started = [&](int team) {
    std::ptrdiff_t started = -1;
    std::thread([&] {
      const auto before = thread_ids();
      job.function.call_into(job.y, {dj::key(team), job.x, 0.5}, {.openmp_team = team});
      started = std::ranges::count_if(thread_ids(), [&](auto& id) { return !before.contains(id); });
    }).join();
    CHECK(job.is_right(team));
    return started;
  };
  CHECK(workers_started(1) == 0);
  CHECK(workers_started(3) == 2);
  CHECK_THROWS_AS(job.function.call({dj::key(1), job.x, 0.5}, {.openmp_team = 0}), dj::ValueError);
}

TEST_CASE("an idle runtime uses no CPU") {
  const Job job(dj::Runtime({.threads = 2}));
  job.run();
  // OpenMP's threads spin for a moment before they sleep. A thread that never slept would use CPU
  // time in every one of these intervals.
  bool quiet = false;
  for (int spell = 0; spell < 20 && !quiet; ++spell) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    quiet = std::clock() - before < CLOCKS_PER_SEC / 1000;
  }
  CHECK(quiet);
}

TEST_CASE("the host's locale and floating-point mode change no result, and stay as they were") {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }
  };
  // The result has subnormals, inexact products and a NaN from 0 times infinity.
  const auto program = [](dj::Value key, dj::Value x, dj::Value p) {
    return dj::dropout(key, dj::gelu(x) * 1.1, p);
  };
  test::Numbers numbers(100'000);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = std::array{1e-40, 0.3, HUGE_VAL}[i % 3];
  const dj::Tensor x = test::tensor({100'000}, numbers);
  const auto compile = [&] {
    return dj::Runtime({.cache = {.disk = false}, .threads = 2}).jit(program);
  };
  const dj::Tensor expected = compile()(dj::key(1), x, 0.1);
  const std::vector<std::string> source = compile().source({dj::key(1), x, 0.1});

  const std::string c_locale = std::setlocale(LC_ALL, nullptr);
  const std::locale locale = std::locale::global(std::locale(std::locale(), new Commas));
  if (std::setlocale(LC_ALL, "de_DE.UTF-8") == nullptr) std::setlocale(LC_ALL, "C.UTF-8");
  dj::Tensor result;
  std::vector<std::string> its_source;
  int refused = 0;
  bool unchanged = false;
  // Use a new thread, so that OpenMP starts new workers, which inherit its floating-point mode.
  std::thread([&] {
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);  // Flush subnormal inputs and results to zero.
#endif
    const test::Surroundings before = test::surroundings();
    const dj::Compiled function = compile();
    result = function(dj::key(1), x, 0.1);
    its_source = function.source({dj::key(1), x, 0.1});
    for (const double p : {std::nan(""), -0x1p-1074}) {
      try {
        function(dj::key(1), x, p);
      } catch (const dj::ValueError&) {
        ++refused;
      }
    }
    unchanged = test::surroundings() == before;
  }).join();
  std::locale::global(locale);
  std::setlocale(LC_ALL, c_locale.c_str());

  CHECK(unchanged);
  CHECK(refused == 2);
  CHECK(its_source == source);
  CHECK((test::bits(result) == test::bits(expected)));
}
