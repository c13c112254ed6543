#pragma once

// Tests that need a process to themselves. A program has several, and its first argument names one.

#include <dropjit/dropjit.h>

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

/// Works on any thread, in a forked child and while the process exits, as Catch2's checks do not.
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

/// Whether `work` comes to its end in a forked child.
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
