#pragma once

// `exit` runs the static destructors of dynamically loaded libraries, such as NVRTC, even if
// another thread is still inside them. So dropjit registers an exit handler that runs before those
// destructors, and waits for such threads.

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "jit/process/fork_gate.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {

/// While it lives, an `exit` or a `fork` in another thread waits.
class DelayExit {
 public:
  /// Throws `Error`, naming `library`, if the process is already exiting.
  explicit DelayExit(std::string_view library) : delay_fork_(std::in_place) {
    if (exiting) {
      delay_fork_.reset();
      // An uncaught exception in this thread would turn a clean exit into an abort, so sleep in the
      // hope that the process ends first. The sleep is limited, because the exiting thread may be
      // waiting for this one.
      if (!is_exiting_thread) std::this_thread::sleep_for(std::chrono::seconds(5));
      fail<Error>("{} can no longer be used: the process is exiting", library);
    }
    register_handler();
  }

  // Register again: exit handlers run newest first, and the library may have added its own
  // meanwhile.
  ~DelayExit() { register_handler(); }

 private:
  static void close() {
    is_exiting_thread = true;
    exiting = true;
    DelayFork::await_others();
  }

  // `atexit` would have no effect: see no_destructors.cpp.
  static void register_handler() {
    on_exit([](int /*status*/, void* /*argument*/) { close(); }, nullptr);
  }

  /// While a first call into the library is running, the library's exit handlers are newer than
  /// dropjit's, and so would run first. But `exit` destroys its thread's thread-local objects
  /// before it runs any handler, and nothing else destroys the main thread's. So a thread-local
  /// destructor there closes the gate in time.
  static bool watch_main_thread() {
    if (syscall(SYS_gettid) != getpid()) return false;  // glibc 2.28 has no `gettid`.
    struct Watch {
      ~Watch() { close(); }
    };
    thread_local const Watch watch;
    return true;
  }

  static inline std::atomic<bool> exiting{false};
  static inline thread_local bool is_exiting_thread = false;
  [[gnu::used]] static inline const bool watching = watch_main_thread();

  std::optional<DelayFork> delay_fork_;
};

}  // namespace dropjit::jit
