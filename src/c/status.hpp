#pragma once

#include <dropjit/dropjit.h>

namespace dropjit::c {

/// Returns the status for the exception that is being handled, and saves its message for
/// `dropjit_last_error`. Inside a traced callback, the status and the message are those of the
/// callback's first failure.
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
