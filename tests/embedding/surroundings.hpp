#pragma once

// The settings of a process and a thread that a library must leave as it found them.

#include <sys/resource.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>
#include <csignal>
#include <cstdint>
#include <exception>
#include <locale>
#include <new>
#include <string>
#include <vector>

namespace test {

struct Surroundings {
  std::vector<std::uintptr_t> signals;
  std::vector<std::uintptr_t> handlers;
  std::vector<rlim_t> limits;
  std::vector<int> float_mode;
  std::vector<std::string> environment;
  std::string c_locale = std::setlocale(LC_ALL, nullptr);
  std::locale locale;

  friend bool operator==(const Surroundings&, const Surroundings&) = default;
};

inline Surroundings surroundings() {
  const auto address = [](auto* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  Surroundings found;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0) continue;
    found.signals.push_back(address(action.sa_handler));
    found.signals.push_back(sigismember(&blocked, signal));
  }
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  found.handlers = {address(stack.ss_sp), address(std::get_terminate()),
                    address(std::get_new_handler())};
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    found.limits.insert(found.limits.end(), {limit.rlim_cur, limit.rlim_max});
  }
  // The vector unit has its own floating-point mode, which only doing arithmetic reveals.
  volatile float smallest = 0x1p-149F;
  volatile float one = 1;
  found.float_mode = {std::fegetround(), fegetexcept(), one + 0x1p-30F > one, one - 0x1p-30F < one,
                      smallest + smallest > 0};
  for (char** entry = environ; *entry != nullptr; ++entry) found.environment.emplace_back(*entry);
  return found;
}

}  // namespace test
