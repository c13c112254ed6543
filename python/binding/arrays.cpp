#include "arrays.hpp"

#include "dlpack.hpp"
#include "numpy.hpp"
#include "pytorch.hpp"

namespace dropjit::python {

std::optional<Argument> read_scalar(nb::handle object) {
  PyObject* number = object.ptr();
  if (PyBool_Check(number)) return Argument(number == Py_True);
  if (PyFloat_Check(number)) return Argument(PyFloat_AsDouble(number));
  if (PyLong_Check(number)) {
    int overflow = 0;
    const long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow == 0) return Argument(value);
    throw ValueError(std::string("an integer must fit int64, got ") + nb::str(object).c_str());
  }
  if (const nb::object plain = numpy::plain_number(object); plain.is_valid()) {
    return read_scalar(plain);
  }
  return std::nullopt;
}

nb::tuple to_tuple(const Shape& shape) {
  nb::list extents;
  for (const std::int64_t extent : shape) extents.append(extent);
  return nb::tuple(extents);
}

Kind kind_of(nb::handle object) {
  if (numpy::is_array(object)) return Kind::numpy;
  if (PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr())) return Kind::none;
  if (pytorch::is_tensor(object)) return Kind::pytorch;
  if (nb::isinstance<SavedKey>(object)) return Kind::saved_key;
  return nb::hasattr(object, "__dlpack__") && !object.is_type() ? Kind::dlpack : Kind::none;
}

Tensor view_of(nb::handle object, Kind kind, Lifetime lifetime) {
  switch (kind) {
    case Kind::numpy: return numpy::view(object, lifetime);
    case Kind::pytorch: return pytorch::view(object, lifetime);
    case Kind::dlpack: return dlpack::view(object);
    case Kind::saved_key: return nb::cast<const SavedKey&>(object).keys;
    case Kind::none: break;
  }
  throw TypeError("expected an array, got " + class_name(object));
}

nb::object to_array(Tensor&& result, Kind kind, nb::handle model) {
  if (result.dtype() == DType::saved_key) return nb::cast(SavedKey{std::move(result)});
  if (kind == Kind::pytorch) return pytorch::wrap(std::move(result));
  if (kind == Kind::dlpack || result.device().kind != DeviceKind::cpu) {
    return dlpack::wrap(result, model);
  }
  return numpy::wrap(result);
}

}  // namespace dropjit::python
