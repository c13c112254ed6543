#pragma once

// Entering and leaving Python, and raising its exceptions.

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

/// Once Python is exiting, it ends a daemon thread that wants the GIL by unwinding its stack, which
/// would abort in a destructor or free objects without the GIL. This parks the thread instead.
template <class Work>
auto parked_on_exit(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Lets other Python threads run while it lives.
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

/// Holds the GIL while it lives, whether or not the thread had it.
class HeldGil {
 public:
  HeldGil() : state_(parked_on_exit(PyGILState_Ensure)) {}
  ~HeldGil() { PyGILState_Release(state_); }
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;

 private:
  PyGILState_STATE state_;
};

/// Takes over what a function of Python's C API returned, or throws what it raised.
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

/// An attribute of a module, which is imported if need be. It is kept until the process ends.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  // Not a static local's initialiser: importing releases the GIL, so its guard could deadlock.
  nb::handle get() {
    if (!object_) object_ = nb::getattr(nb::module_::import_(module_), name_).release();
    return object_;
  }

 private:
  const char* module_;
  const char* name_;
  nb::handle object_;
};

/// An owner of `address` that keeps `object` alive, and may be dropped without the GIL.
std::shared_ptr<void> keep_alive(nb::object object, void* address = nullptr);

/// The object behind an owner that `keep_alive` made.
nb::handle kept_object(const std::shared_ptr<void>& owner);

/// A capsule that keeps `owner` alive.
nb::capsule as_capsule(std::shared_ptr<void> owner);

/// The name of an object's type.
std::string class_name(nb::handle object);

/// Throws a `TypeError` with `reason`, unless that is None.
void throw_if_refused(nb::handle reason);

/// Sets Python's error from the exception that is being handled.
void raise_current_exception();

}  // namespace dropjit::python
