#pragma once

// A forked child has only one thread, and inherits whatever the other threads had locked or half
// written. So `fork` waits here until no thread holds one of dropjit's locks or is inside LLVM,
// whose own locks dropjit cannot reach.

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace dropjit::jit {

/// While it lives, a `fork` in another thread waits. Scopes may nest. Code inside a scope must not
/// call the host, or wait for a thread that is outside any scope: the forking thread may hold a
/// lock that they need, which would deadlock.
class DelayFork {
 public:
  DelayFork() { enter(); }
  ~DelayFork() { leave(); }
  DelayFork(const DelayFork&) = delete;
  DelayFork& operator=(const DelayFork&) = delete;

  /// Whether this process was forked after the library was loaded.
  static bool in_child() { return forked; }

  /// Returns once every scope that other threads had open has ended.
  static void await_others() {
    before_fork();
    resume_parent();
  }

 private:
  friend class ForkSafeMutex;

  static void enter() {
    if (depth++ > 0) return;
    for (++threads_inside; forks_waiting > 0; ++threads_inside) {
      --threads_inside;
      while (forks_waiting > 0) nap();
    }
  }

  static void leave() {
    if (--depth == 0) --threads_inside;
  }

  // Waiting is done by polling, because a child would inherit a condition variable's record of its
  // waiters.
  static void nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

  // This thread's part of `threads_inside`. A signal handler may fork while its own thread is
  // inside a scope, and must not wait for itself.
  static int own_share() { return depth > 0 ? 1 : 0; }

  static void before_fork() {
    ++forks_waiting;
    while (threads_inside > own_share()) nap();
  }

  static void resume_parent() { --forks_waiting; }

  static void resume_child() {
    forks_waiting = 0;
    threads_inside = own_share();
    forked = true;
  }

  static inline std::atomic<int> threads_inside{0};
  static inline std::atomic<int> forks_waiting{0};
  static inline std::atomic<bool> forked{false};
  static inline thread_local int depth = 0;
  [[gnu::used]] static inline const int registered =
      pthread_atfork(before_fork, resume_parent, resume_child);
};

/// A mutex that is never held during a `fork`. So a forked child finds it unlocked, and the data
/// that it guards consistent.
class ForkSafeMutex {
 public:
  void lock() {
    DelayFork::enter();
    mutex_.lock();
  }

  void unlock() {
    mutex_.unlock();
    DelayFork::leave();
  }

 private:
  std::mutex mutex_;
};

}  // namespace dropjit::jit
