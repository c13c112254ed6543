#pragma once

// `exit` runs the static destructors of libraries that we only load, such as NVRTC, whether or not
// another thread is still inside them. So it must meet a handler of ours first.

#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "jit/process/fork_gate.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {

/// While it lives, an `exit` or a `fork` in another thread waits.
class DelayExit {
 public:
  /// Throws `Error`, naming `library`, if it is too late.
  explicit DelayExit(std::string_view library) : delay_fork_(std::in_place) {
    if (exiting) {
      delay_fork_.reset();
      // An exception that this thread does not catch would turn a clean exit into an abort. So it
      // waits for the end, but not for ever: the exiting thread may be waiting for it.
      if (!is_exiting_thread) std::this_thread::sleep_for(std::chrono::seconds(5));
      fail<Error>("{} can no longer be used: the process is exiting", library);
    }
    register_handler();
  }

  // Handlers run newest first, and the library may have added some meanwhile.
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

  /// No handler can be newer than those that a first call is adding right now. But `exit` starts by
  /// destroying its thread's thread-local objects, and nothing else destroys the main thread's.
  static bool watch_main_thread() {
    if (gettid() != getpid()) return false;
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
