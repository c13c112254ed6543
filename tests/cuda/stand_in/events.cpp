// The stand-in driver: events.

#include "state.hpp"

struct CUevent_st {  // NOLINT(readability-identifier-naming): cuda.h declares it.
  CUcontext context = nullptr;
  /// Where the event was last recorded. The stream may be destroyed once it has reached the event.
  CUstream stream = nullptr;
  /// Owned by the stream's queue, so it expires when the stream reaches the event.
  std::weak_ptr<void> unreached{};
  bool captured = false;  ///< Whether the last record was in a capture.
};

namespace stand_in {
namespace {

void require_observable(const CUevent_st& event) {
  require(event.context == current_context(), CUDA_ERROR_INVALID_HANDLE,
          "the event is another device's");
  if (event.captured && state().streams.contains(event.stream)) require_not_captured(*event.stream);
  require(!event.captured, CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
  require_unsafe_calls_allowed();
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return api("cuEventCreate", [&] {
    require(flags == CU_EVENT_DISABLE_TIMING, CUDA_ERROR_NOT_SUPPORTED,
            "the stand-in has only events without timing");
    require_unsafe_calls_allowed();
    CUcontext context = current_context();
    *event = new CUevent_st{.context = context};
    ++controls().events;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return api("cuEventDestroy", [&] {
    require_unsafe_calls_allowed();
    delete event;
    --controls().events;
  });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return api("cuEventRecord", [&] {
    CUstream_st& stream = find_stream(handle);
    require(event->context == stream.context, CUDA_ERROR_INVALID_HANDLE,
            "the event is another device's");
    const auto place = std::make_shared<char>();
    submit(stream, [place] {});
    event->stream = &stream;
    event->unreached = place;
    event->captured = stream.capture != nullptr;
  });
}

CUresult cuEventQuery(CUevent event) {
  bool pending = false;
  const CUresult result = api("cuEventQuery", [&] {
    require_observable(*event);
    pending = !event->unreached.expired();
  });
  return pending ? CUDA_ERROR_NOT_READY : result;
}

CUresult cuEventSynchronize(CUevent event) {
  return api("cuEventSynchronize", [&] {
    require_observable(*event);
    ++controls().synchronisations;
    while (!event->unreached.expired()) advance(*event->stream);
  });
}
