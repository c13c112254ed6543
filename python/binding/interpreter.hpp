#pragma once

// Helpers for the GIL, for calling Python code, and for raising Python exceptions.

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <string>

namespace nb = nanobind;

namespace dropjit::python {

/// Runs `work`, which may take the GIL. While Python is exiting, it kills a daemon thread that asks
/// for the GIL by unwinding its stack. That would abort in a destructor, or free objects without
/// the GIL, so this puts the thread to sleep for good instead.
template <class Work>
auto parked_on_exit(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Releases the GIL for its lifetime, so that other Python threads can run.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ~ReleasedGil() {
    parked_on_exit([this] { PyEval_RestoreThread(state_); });
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* state_;
};

/// Holds the GIL for its lifetime, whether or not the thread already had it.
class HeldGil {
 public:
  HeldGil() : state_(parked_on_exit(PyGILState_Ensure)) {}
  ~HeldGil() { PyGILState_Release(state_); }
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;

 private:
  PyGILState_STATE state_;
};

/// Takes ownership of the result of a Python C API call, or throws the call's error if it is null.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Calls Python code.
template <class... Handles>
nb::object invoke(nb::handle callable, const Handles&... arguments) {
  const std::array<PyObject*, sizeof...(Handles)> stack{arguments.ptr()...};
  return checked(parked_on_exit(
      [&] { return PyObject_Vectorcall(callable.ptr(), stack.data(), stack.size(), nullptr); }));
}

/// An attribute of a Python module, imported on first use and kept until the process ends.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  // The import must not run in a static local's initialiser: it releases the GIL, so two threads
  // could deadlock on the GIL and the initialiser's guard.
  nb::handle get() {
    if (!object_) object_ = nb::getattr(nb::module_::import_(module_), name_).release();
    return object_;
  }

 private:
  const char* module_;
  const char* name_;
  nb::handle object_;
};

/// A pointer to `address` that keeps `object` alive. It may be destroyed without the GIL.
std::shared_ptr<void> keep_alive(nb::object object, void* address = nullptr);

/// The Python object that a pointer from `keep_alive` keeps alive.
nb::handle kept_object(const std::shared_ptr<void>& owner);

/// A capsule that keeps `owner` alive.
nb::capsule as_capsule(std::shared_ptr<void> owner);

/// The name of an object's type.
std::string class_name(nb::handle object);

/// Throws a `TypeError` with `reason`, unless that is None.
void throw_if_refused(nb::handle reason);

/// Sets Python's error indicator from the C++ exception that is being handled.
void raise_current_exception();

}  // namespace dropjit::python
