#pragma once

// How the GPU benchmark times a call. gpu_timing.py does the same for the peers.
//
// A kernel on a few megabytes takes less time than its launch, and finds its data in the L2 cache
// if it ran on them just before. So the calls take turns among several sets of tensors, and are
// replayed from a graph.

#include <chrono>
#include <cmath>
#include <exception>
#include <limits>

#include "gpu_device.hpp"

namespace gpu_bench {

/// Queues the work on one set of tensors.
using Call = std::function<void(std::size_t set, CUstream stream)>;

class Timer {
 public:
  /// With `is_quick`, the timer goes through the same steps, but repeats them as little as it can.
  explicit Timer(bool is_quick) : is_quick_(is_quick) {
    CUstream stream = nullptr;
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    stream_.reset(stream, cuStreamDestroy);
  }

  /// How many sets of tensors are needed for each set to be evicted from the L2 cache before its
  /// next turn, if a call moves two tensors of `tensor_bytes`.
  std::size_t set_count(std::size_t tensor_bytes) const {
    constexpr std::size_t traffic = 256 << 20;  // Over four times the L2 cache of an H200.
    return std::clamp<std::size_t>(1 + (traffic - 1) / (2 * tensor_bytes), 1, is_quick_ ? 2 : 32);
  }

  /// The best of five rounds, in microseconds a call.
  double microseconds(const Call& call, std::size_t sets) const {
    // The first call compiles and allocates, which a capture does not allow.
    call(0, stream_.get());
    check(cuStreamSynchronize(stream_.get()));
    const Graph graph = capture(call, sets);
    const double first = replay(graph, 1);
    if (is_quick_) return first / static_cast<double>(sets);

    constexpr double round_microseconds = 10'000;
    const double warm = replay(graph, 1);
    const int replays = static_cast<int>(std::ceil(round_microseconds / warm));
    double best = std::numeric_limits<double>::infinity();
    for (int round = 0; round < 5; ++round) best = std::min(best, replay(graph, replays));
    return best / static_cast<double>(sets);
  }

  /// The microseconds that the host spends on a call outside a graph: the best of five rounds.
  double host_microseconds(const Call& call) const {
    const int calls = is_quick_ ? 1 : 200;  // Too few to fill the driver's queue.
    double best = std::numeric_limits<double>::infinity();
    for (int round = 0; round < 5; ++round) {
      const auto start = std::chrono::steady_clock::now();
      for (int index = 0; index < calls; ++index) call(0, stream_.get());
      best = std::min(best, microseconds_since(start) / calls);
      check(cuStreamSynchronize(stream_.get()));
    }
    return best;
  }

 private:
  static double microseconds_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
        .count();
  }

  using Graph = std::shared_ptr<CUgraphExec_st>;

  Graph capture(const Call& call, std::size_t sets) const {
    check(cuStreamBeginCapture(stream_.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    // The capture must end even if a call throws, so that the next case can run.
    std::exception_ptr error;
    try {
      for (std::size_t set = 0; set < sets; ++set) call(set, stream_.get());
    } catch (...) {
      error = std::current_exception();
    }
    CUgraph recorded = nullptr;
    const CUresult status = cuStreamEndCapture(stream_.get(), &recorded);
    const std::unique_ptr<CUgraph_st, decltype(&cuGraphDestroy)> owner(recorded, cuGraphDestroy);
    if (error) std::rethrow_exception(error);
    check(status);
    CUgraphExec graph = nullptr;
    check(cuGraphInstantiate(&graph, recorded, 0));
    return {graph, cuGraphExecDestroy};
  }

  /// The microseconds of one replay, as the mean of `count`.
  double replay(const Graph& graph, int count) const {
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < count; ++index) check(cuGraphLaunch(graph.get(), stream_.get()));
    check(cuStreamSynchronize(stream_.get()));
    return microseconds_since(start) / count;
  }

  bool is_quick_;
  std::shared_ptr<CUstream_st> stream_;
};

}  // namespace gpu_bench
