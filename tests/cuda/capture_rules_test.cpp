// Checks that the stand-in driver follows the rules of graph capture that cuda.h states.

#include <utility>

#include "gpu.hpp"
#include "stand_in/controls.hpp"
#include "support/catch.hpp"

namespace {

constexpr auto global_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
constexpr auto local_mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
constexpr auto relaxed_mode = CU_STREAM_CAPTURE_MODE_RELAXED;

struct Setting {
  CUstreamCaptureMode capture = global_mode;
  CUstreamCaptureMode thread = global_mode;
  bool elsewhere = false;  ///< Whether the call is on a thread other than the capture's.
  CUstream_flags flags = CU_STREAM_NON_BLOCKING;
};

/// What a call returned during a capture, and whether the capture was still valid afterwards.
using Verdict = std::pair<CUresult, bool>;
constexpr Verdict allowed{CUDA_SUCCESS, true};
constexpr Verdict forbidden{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, false};

Verdict verdict_on(const std::function<CUresult(CUstream)>& call, Setting setting = {}) {
  REQUIRE(stand_in::controls().violations.empty());
  const gpu::Stream stream(0, setting.flags);
  Verdict verdict{CUDA_ERROR_UNKNOWN, true};
  const auto act = [&] {
    const CUstreamCaptureMode before = gpu::exchange_mode(setting.thread);
    gpu::on_device(0,
                   [&] { verdict.first = call(static_cast<CUstream>(stream.options().stream)); });
    gpu::exchange_mode(before);
  };
  try {
    stream.capture([&] { setting.elsewhere ? gpu::on_another_thread(act) : act(); },
                   setting.capture);
  } catch (const std::runtime_error&) {
    verdict.second = false;
  }
  REQUIRE(std::exchange(stand_in::controls().violations, {}).empty() == verdict.second);
  return verdict;
}

CUresult wait_for_legacy(CUstream /*captured*/) { return cuStreamSynchronize(nullptr); }

}  // namespace

TEST_CASE("the stand-in forbids unsafe calls by the modes of the capture and of the thread") {
  struct Row {
    CUstreamCaptureMode capture;
    CUstreamCaptureMode thread;
    Verdict here;
    Verdict elsewhere;
  };
  for (const Row& row : {Row{global_mode, global_mode, forbidden, forbidden},
                         Row{global_mode, local_mode, forbidden, allowed},
                         Row{global_mode, relaxed_mode, allowed, allowed},
                         Row{local_mode, global_mode, forbidden, allowed},
                         Row{local_mode, local_mode, forbidden, allowed},
                         Row{local_mode, relaxed_mode, allowed, allowed},
                         Row{relaxed_mode, global_mode, allowed, allowed},
                         Row{relaxed_mode, local_mode, allowed, allowed},
                         Row{relaxed_mode, relaxed_mode, allowed, allowed}}) {
    CAPTURE(row.capture, row.thread);
    CHECK(verdict_on(wait_for_legacy, {row.capture, row.thread, false}) == row.here);
    CHECK(verdict_on(wait_for_legacy, {row.capture, row.thread, true}) == row.elsewhere);
  }
}

TEST_CASE("the stand-in forbids in every mode what conflicts with a capture") {
  const Setting lenient{relaxed_mode, relaxed_mode, GENERATE(false, true)};
  CHECK(verdict_on([](CUstream) { return cuCtxSynchronize(); }, lenient) == forbidden);
  CHECK(verdict_on(cuStreamSynchronize, lenient) == forbidden);
  const auto query_captured_event = [](CUstream captured) {
    CUevent event = nullptr;
    gpu::check(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    gpu::check(cuEventRecord(event, captured));
    const CUresult status = cuEventQuery(event);
    gpu::check(cuEventDestroy(event));
    return status;
  };
  CHECK(verdict_on(query_captured_event, lenient) == forbidden);
}

TEST_CASE("the stand-in's legacy stream is unusable while a blocking stream is captured") {
  const Setting blocking{relaxed_mode, relaxed_mode, GENERATE(false, true), CU_STREAM_DEFAULT};
  const auto ask = [](CUstream) {
    CUstreamCaptureStatus status{};
    return cuStreamIsCapturing(nullptr, &status);
  };
  CHECK(verdict_on(ask) == allowed);
  CHECK(verdict_on(ask, blocking) == Verdict(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, true));
  CHECK(verdict_on(wait_for_legacy, blocking) ==
        Verdict(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, false));
}
