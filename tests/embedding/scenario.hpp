#pragma once

// Support for tests that need a process to themselves. A test program has several such scenarios,
// and its first argument names the one to run.

#include <dropjit/dropjit.h>

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

/// A check that, unlike Catch2's, works on any thread, in a forked child and during exit.
#define EXPECT(condition) test::expect((condition), #condition, __FILE__, __LINE__)

namespace test {

inline void expect(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
  std::_Exit(EXIT_FAILURE);
}

inline dropjit_tensor vector_view(float* data, std::int64_t* size) {
  const auto cpu = static_cast<decltype(dropjit_tensor::device.device_type)>(DROPJIT_DL_CPU);
  return {data, {cpu, 0}, 1, {DROPJIT_DL_FLOAT, 32, 1}, size, nullptr, 0};
}

/// Runs `work` in a forked child, and returns whether it finished successfully.
inline bool succeeds_in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(100);  // A deadlocked child must not outlive the test.
    work();
    std::_Exit(EXIT_SUCCESS);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

inline int run_scenario(int argc, char** argv,
                        const std::map<std::string, std::function<void()>>& scenarios) {
  EXPECT(argc > 1 && scenarios.contains(argv[1]));
  scenarios.at(argv[1])();
  return EXIT_SUCCESS;
}

}  // namespace test
