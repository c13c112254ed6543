#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "jit/cuda/driver.hpp"
#include "jit/process/fork_gate.hpp"

namespace dropjit::jit::cuda {

/// Once this many streams of a context have an event, the events of idle streams are destroyed.
inline constexpr std::size_t max_idle_events = 64;

/// Tells when the kernels that were launched in one context have finished.
///
/// Synchronising the whole context would invalidate any capture in it, in every capture mode. A
/// stream cannot be queried later either, since it may have been destroyed by then. So each stream
/// has an event, which every call records again after its launches.
class Progress {
  struct Event;

 public:
  /// The `Progress` of `context`. Like the context, it lasts as long as the process.
  static Progress& of(Handle context);

  /// A scope around this thread's launches on a stream. Its destructor records the stream's event,
  /// even if a launch throws. It does nothing on a captured stream, where no kernel runs.
  class Launches {
   public:
    Launches(Progress& progress, const StreamScope& stream);
    ~Launches();
    Launches(const Launches&) = delete;
    Launches& operator=(const Launches&) = delete;

   private:
    Handle stream_;
    std::shared_ptr<Event> event_;
  };

  /// Waits for the kernels of all `Launches` that have ended. Returns false if the driver cannot
  /// confirm that they have finished. Call it with the context current, inside a `RelaxedScope`.
  bool wait();

 private:
  std::shared_ptr<Event> event_of(StreamId stream);

  ForkSafeMutex mutex_;
  std::map<StreamId, std::shared_ptr<Event>> events_;
};

}  // namespace dropjit::jit::cuda
