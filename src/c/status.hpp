#pragma once

#include <dropjit/dropjit.h>

namespace dropjit::c {

/// The status for the exception that is being handled, whose message becomes this thread's.
/// Inside a traced callback, they are those of its first failure.
dropjit_status report_exception();

/// Runs the body of a C function, so that no exception leaves it.
template <class Body>
dropjit_status guarded(const Body& body) {
  try {
    body();
    return DROPJIT_OK;
  } catch (...) {
    return report_exception();
  }
}

}  // namespace dropjit::c
