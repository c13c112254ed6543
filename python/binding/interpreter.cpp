#include "interpreter.hpp"

#include <dropjit/error.hpp>

namespace dropjit::python {
namespace {

struct Release {
  nb::handle object;

  void operator()(void* /*address*/) const {
    if (!nb::is_alive()) return;
    const HeldGil gil;
    object.dec_ref();
  }
};

}  // namespace

std::shared_ptr<void> keep_alive(nb::object object, void* address) {
  return {address, Release{object.release()}};
}

nb::handle kept_object(const std::shared_ptr<void>& owner) {
  return std::get_deleter<Release>(owner)->object;
}

nb::capsule as_capsule(std::shared_ptr<void> owner) {
  return {new std::shared_ptr<void>(std::move(owner)),
          [](void* held) noexcept { delete static_cast<std::shared_ptr<void>*>(held); }};
}

std::string class_name(nb::handle object) { return nb::inst_name(object).c_str(); }

void throw_if_refused(nb::handle reason) {
  if (!reason.is_none()) throw TypeError(nb::cast<std::string>(reason));
}

void raise_current_exception() {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace dropjit::python
