// The stand-in driver: streams and graphs.

#include "state.hpp"

struct CUgraphExec_st {  // NOLINT(readability-identifier-naming): cuda.h declares it.
  std::shared_ptr<const CUgraph_st> graph;
};

namespace stand_in {
namespace {

void refuse_if_capturing(CUstream_st& stream) {
  if (stream.capture) stream.capture->invalidated = true;
  require(!stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture");
}

}  // namespace

CUstream_st& find_stream(CUstream handle) {
  CUcontext context = current_context();
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return context->default_stream;
  require(state().streams.contains(handle), CUDA_ERROR_INVALID_HANDLE, "there is no such stream");
  require(handle->context == context, CUDA_ERROR_INVALID_HANDLE, "the stream is another device's");
  return *handle;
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

void synchronise(CUstream_st& stream) {
  refuse_if_capturing(stream);
  ++controls().synchronisations;
  while (!stream.queue.empty()) {
    const Work work = std::move(stream.queue.front());
    stream.queue.pop_front();
    work();
  }
}

void synchronise_context() {
  CUcontext context = current_context();
  for (CUstream stream : state().streams) {
    if (stream->context == context) synchronise(*stream);
  }
}

void require_no_capture() {
  for (CUstream stream : state().streams) refuse_if_capturing(*stream);
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return api("cuStreamCreate", [&] {
    require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_NOT_SUPPORTED,
            "the stand-in has only non-blocking streams");
    CUcontext context = current_context();
    *stream = new CUstream_st{.context = context};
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
  return api("cuStreamSynchronize", [&] { synchronise(find_stream(stream)); });
}

CUresult cuCtxSynchronize() { return api("cuCtxSynchronize", synchronise_context); }

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return api("cuStreamIsCapturing", [&] {
    const CUgraph_st* capture = find_stream(handle).capture.get();
    *status = capture == nullptr     ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode /*mode*/) {
  return api("cuStreamBeginCapture", [&] {
    CUstream_st& stream = find_stream(handle);
    require(&stream == handle && !stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the stream is the default one, or is being captured");
    stream.capture = std::make_unique<CUgraph_st>();
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return api("cuStreamEndCapture", [&] {
    std::unique_ptr<CUgraph_st> capture = std::move(find_stream(stream).capture);
    *graph = nullptr;
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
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
