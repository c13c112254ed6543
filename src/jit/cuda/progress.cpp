#include "jit/cuda/progress.hpp"

#include <algorithm>
#include <vector>

namespace dropjit::jit::cuda {

struct Progress::Event {
  Event() { driver().create_event(&handle, event_without_timing); }
  ~Event() { driver().destroy_event.attempt(handle); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  Handle handle = nullptr;
  std::atomic<bool> behind = false;  ///< Recording failed, so the event may miss later kernels.
};

Progress& Progress::of(Handle context) {
  struct Contexts {
    ForkSafeMutex mutex;
    std::map<Handle, Progress> progress;
  };
  const DelayFork delay_fork;
  static auto* const contexts = new Contexts;
  const std::lock_guard lock(contexts->mutex);
  return contexts->progress[context];
}

Progress::Launches::Launches(Progress& progress, const StreamScope& stream)
    : stream_(stream.handle()),
      event_(stream.is_captured() ? nullptr : progress.event_of(stream.id())) {}

Progress::Launches::~Launches() {
  // Do not hold the lock here. This call blocks if the queue is full, and calls on other streams
  // must not wait for it.
  if (event_) event_->behind = driver().record_event.attempt(event_->handle, stream_) != 0;
}

std::shared_ptr<Progress::Event> Progress::event_of(StreamId stream) {
  const std::lock_guard lock(mutex_);
  if (const auto found = events_.find(stream); found != events_.end()) return found->second;
  if (events_.size() >= max_idle_events) {
    std::erase_if(events_, [](const auto& entry) {
      const std::shared_ptr<Event>& event = entry.second;
      const bool held = event.use_count() > 1;
      return !held && !event->behind && driver().query_event.attempt(event->handle) == 0;
    });
  }
  return events_.emplace(stream, std::make_shared<Event>()).first->second;
}

bool Progress::wait() {
  std::vector<std::shared_ptr<Event>> events;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [stream, event] : events_) events.push_back(event);
  }
  return std::ranges::all_of(events, [](const std::shared_ptr<Event>& event) {
    return !event->behind && driver().synchronize_event.attempt(event->handle) == 0;
  });
}

}  // namespace dropjit::jit::cuda
