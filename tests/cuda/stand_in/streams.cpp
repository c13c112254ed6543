// The stand-in driver: streams and graphs.

#include <algorithm>

#include "state.hpp"

struct CUgraphExec_st {  // NOLINT(readability-identifier-naming): cuda.h declares it.
  std::shared_ptr<const CUgraph_st> graph;
};

namespace stand_in {
namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/// Follows the rules in cuda.h, under `cuThreadExchangeStreamCaptureMode`.
bool forbids_unsafe_calls(const CUgraph_st& capture) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  if (capture.thread == std::this_thread::get_id()) {
    return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  }
  return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
         capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

/// Invalidates the capture of each stream for which `conflicts` holds. Returns whether any did.
bool ruin_captures(const std::function<bool(const CUstream_st&)>& conflicts) {
  bool found = false;
  for (CUstream stream : state().streams) {
    if (stream->capture && conflicts(*stream)) stream->capture->invalidated = found = true;
  }
  return found;
}

/// Whether work on `stream` would have to wait for a capture of `other`.
bool depends_on_capture(const CUstream_st& stream, const CUstream_st& other) {
  return other.capture && other.blocking && &stream == &other.context->default_stream;
}

/// The stream that `handle` means, usable or not.
CUstream_st& look_up(CUstream handle) {
  CUcontext context = current_context();
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return context->default_stream;
  if (handle == CU_STREAM_PER_THREAD) {
    handle = &context->per_thread_streams[std::this_thread::get_id()];
    handle->context = context;
    handle->blocking = true;
    state().streams.insert(handle);
  }
  require(state().streams.contains(handle), CUDA_ERROR_INVALID_HANDLE, "there is no such stream");
  require(handle->context == context, CUDA_ERROR_INVALID_HANDLE, "the stream is another device's");
  return *handle;
}

}  // namespace

unsigned long long new_stream_id() {
  static unsigned long long last = 0;
  return ++last;
}

CUstream_st& find_stream(CUstream handle) {
  CUstream_st& stream = look_up(handle);
  require(!ruin_captures([&](const auto& other) { return depends_on_capture(stream, other); }),
          CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
          "the legacy stream is unusable while a blocking stream is being captured");
  return stream;
}

void submit(CUstream_st& stream, Work work) {
  if (stream.capture) {
    require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
            "the capture has failed");
    stream.capture->work.push_back(std::move(work));
  } else {
    stream.queue.push_back(std::move(work));
  }
}

void advance(CUstream_st& stream) {
  const Work work = std::move(stream.queue.front());
  stream.queue.pop_front();
  work();
}

void synchronise(CUstream_st& stream) {
  require_not_captured(stream);
  ++controls().synchronisations;
  while (!stream.queue.empty()) advance(stream);
}

void synchronise_context() {
  CUcontext context = current_context();
  require(!ruin_captures([&](const CUstream_st& stream) { return stream.context == context; }),
          CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture in this context");
  require_unsafe_calls_allowed();
  for (CUstream stream : state().streams) {
    if (stream->context == context) synchronise(*stream);
  }
}

void require_unsafe_calls_allowed() {
  require(!ruin_captures([](const auto& stream) { return forbids_unsafe_calls(*stream.capture); }),
          CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture, in this mode");
}

void require_not_captured(CUstream_st& stream) {
  if (stream.capture) stream.capture->invalidated = true;
  require(!stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture");
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return api("cuStreamCreate", [&] {
    require(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE,
            "there is no such flag");
    CUcontext context = current_context();
    *stream = new CUstream_st{.context = context, .blocking = flags == CU_STREAM_DEFAULT};
    state().streams.insert(*stream);
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return api("cuStreamDestroy", [&] {
    synchronise(find_stream(stream));
    state().streams.erase(stream);
    delete stream;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return api("cuStreamSynchronize", [&] {
    require_unsafe_calls_allowed();
    synchronise(find_stream(stream));
  });
}

CUresult cuCtxSynchronize() { return api("cuCtxSynchronize", synchronise_context); }

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return api("cuStreamGetId", [&] {
    CUstream_st& stream = find_stream(handle);
    require_not_captured(stream);
    require_unsafe_calls_allowed();
    *id = stream.id;
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  // Here an unusable stream is an ordinary answer: it is no violation, and invalidates no capture.
  bool unusable = false;
  const CUresult result = api("cuStreamIsCapturing", [&] {
    const CUstream_st& stream = look_up(handle);
    unusable = std::ranges::any_of(
        state().streams, [&](CUstream other) { return depends_on_capture(stream, *other); });
    *status = !stream.capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream.capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
  return unusable ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : result;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return api("cuThreadExchangeStreamCaptureMode", [&] { std::swap(*mode, thread_mode); });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return api("cuStreamBeginCapture", [&] {
    CUstream_st& stream = find_stream(handle);
    require(&stream != &stream.context->default_stream && !stream.capture,
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the stream is the default one, or is being captured");
    stream.capture = std::make_unique<CUgraph_st>();
    stream.capture->mode = mode;
    stream.capture->thread = std::this_thread::get_id();
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return api("cuStreamEndCapture", [&] {
    std::unique_ptr<CUgraph_st> capture = std::move(find_stream(stream).capture);
    *graph = nullptr;
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    require(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                capture->thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
    require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture has failed");
    require(capture->unfreed.empty(), CUDA_ERROR_INVALID_VALUE,
            "a graph that does not free its memory can be launched only once");
    *graph = capture.release();
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return api("cuGraphInstantiate",
             [&] { *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)}; });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return api("cuGraphLaunch", [&] {
    submit(find_stream(stream), [graph = executable->graph] {
      for (const Work& work : graph->work) work();
    });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return api("cuGraphDestroy", [&] { delete graph; });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return api("cuGraphExecDestroy", [&] { delete executable; });
}
