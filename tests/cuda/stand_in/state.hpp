#pragma once

// The stand-in driver's state, and the checks that its functions share.
//
// Where CUDA allows several behaviours, the stand-in picks the least forgiving: work runs only once
// the host waits for it, streams never wait for each other, and under ASan the host cannot touch
// device memory.

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "controls.hpp"
#include "thread.hpp"

namespace stand_in {

using Work = std::function<void()>;

struct Allocation {
  Allocation(std::size_t size, CUcontext owner);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  char* memory = nullptr;
  std::size_t bytes;
  CUcontext context;
};

unsigned long long new_stream_id();

}  // namespace stand_in

// NOLINTBEGIN(readability-identifier-naming): cuda.h declares these.
struct CUgraph_st {
  std::vector<stand_in::Work> work;
  std::vector<std::shared_ptr<stand_in::Allocation>> memory;
  std::set<CUdeviceptr> unfreed;
  bool invalidated = false;
  /// The mode that its capture began with.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread;  ///< The thread that began its capture.
};

struct CUstream_st {
  CUcontext context = nullptr;
  /// While a blocking stream is being captured, the legacy stream is unusable.
  bool blocking = false;
  unsigned long long id = stand_in::new_stream_id();
  std::deque<stand_in::Work> queue{};
  std::unique_ptr<CUgraph_st> capture{};
};

struct CUctx_st {
  int device = 0;
  CUstream_st default_stream{.context = this};
  std::map<std::thread::id, CUstream_st> per_thread_streams{};
  CUresult fault = CUDA_SUCCESS;  ///< Once a kernel has faulted, every call in the context fails.
};

struct CUfunc_st {
  const stand_in::Entry* entry = nullptr;
  CUcontext context = nullptr;
  bool cooperative = false;
  bool loaded = true;
  unsigned shared_bytes = 48 << 10;  ///< The dynamic shared memory that a launch may ask for.
};
// NOLINTEND(readability-identifier-naming)

namespace stand_in {

/// The most shared memory that a block can have on sm_86.
inline constexpr int most_shared_bytes = 99 << 10;

struct State {
  std::mutex mutex;
  Controls controls;
  bool initialised = false;
  std::map<int, CUctx_st> contexts;
  std::set<CUstream> streams;  ///< Includes the default streams.
  std::set<CUmodule> modules;
  std::deque<CUfunc_st> functions;
  std::map<CUdeviceptr, std::weak_ptr<Allocation>> addresses;
  /// The allocations that no graph owns.
  std::map<CUdeviceptr, std::shared_ptr<Allocation>> allocations;
};

State& state();

/// Unless `condition` holds, notes a violation and makes the driver function return `status`.
void require(bool condition, CUresult status, const std::string& otherwise);

/// Runs the body of a driver function, under the lock.
CUresult api(const char* name, const std::function<void()>& body);

/// The calling thread's current context, which must exist and must not have had a fault.
CUcontext current_context();
/// The stream that `handle` means, which must belong to the current context and be usable.
CUstream_st& find_stream(CUstream handle);
/// The allocation of the current context that holds `bytes` at `address`.
std::shared_ptr<Allocation> find_memory(CUdeviceptr address, std::size_t bytes);

/// Queues `work`, or records it if the stream is being captured.
void submit(CUstream_st& stream, Work work);
/// Runs all that is queued on `stream`.
void synchronise(CUstream_st& stream);
/// Runs all that is queued on every stream of the current context.
void synchronise_context();
/// Runs the oldest work that is queued on `stream`.
void advance(CUstream_st& stream);

/// Called by each function that CUDA would call "potentially unsafe" during a capture. Whether a
/// capture forbids the call depends on its mode and the calling thread's, and a forbidden call
/// invalidates the capture. CUDA has no list of these functions, so the stand-in counts all that
/// allocate, free, load, unload, configure, ask about progress or wait.
void require_unsafe_calls_allowed();
/// Called by each function that conflicts with a capture of `stream` in every mode. If there is
/// such a capture, the call fails and invalidates it.
void require_not_captured(CUstream_st& stream);

}  // namespace stand_in
