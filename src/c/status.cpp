#include "c/status.hpp"

#include <dropjit/error.hpp>

#include <cxxabi.h>

#include <array>
#include <new>
#include <string_view>

#include "c/scope.hpp"

namespace dropjit::c {
namespace {

// An array and not a `std::string`, so that it works when memory has run out, and while its thread
// exits.
thread_local std::array<char, 1024> last_error{};

dropjit_status report(dropjit_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

}  // namespace

dropjit_status report_exception() {
  try {
    Scope::rethrow_first_cause();
  } catch (const ValueError& error) {
    return report(DROPJIT_VALUE_ERROR, error.what());
  } catch (const TypeError& error) {
    return report(DROPJIT_TYPE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return report(DROPJIT_ERROR, "out of host memory");
  } catch (const std::exception& error) {
    return report(DROPJIT_ERROR, error.what());
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // A callback has ended its thread. glibc aborts if this unwinding is stopped.
#endif
  } catch (...) {
    return report(DROPJIT_ERROR, "a callback threw something that is not a std::exception");
  }
}

}  // namespace dropjit::c

const char* dropjit_last_error() { return dropjit::c::last_error.data(); }
