#pragma once

// All of the cache's locking and waiting.

#include <unistd.h>

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "jit/process/fork_gate.hpp"

namespace dropjit::jit {

/// Takes the lock that all caches share. It is held only to look at a table: never during I/O, a
/// compile, an unload or a call to the host.
inline std::unique_lock<ForkSafeMutex> lock_cache() {
  static constinit ForkSafeMutex mutex;
  return std::unique_lock(mutex);
}

/// Work in progress, by key, so that threads that want the same result compute it once.
template <class Result>
class Flights {
 public:
  /// Calls `work`, unless another thread is doing so for `key`: then it waits for that thread's
  /// result or exception. Neither is kept afterwards.
  template <class Work>
  Result share(const std::string& key, const Work& work) {
    // The key includes the process id, because a forked child inherits the table but not the
    // threads that would finish its work.
    const std::pair own_key(getpid(), key);
    std::packaged_task<Result()> task(std::cref(work));
    std::shared_future<Result> result = task.get_future();

    auto lock = lock_cache();
    const auto [flight, first] = flights_.try_emplace(own_key, result);
    result = flight->second;
    lock.unlock();
    if (first) {
      task();
      lock.lock();
      flights_.erase(flight);
      lock.unlock();
    }
    return result.get();
  }

 private:
  std::map<std::pair<pid_t, std::string>, std::shared_future<Result>> flights_;
};

}  // namespace dropjit::jit
