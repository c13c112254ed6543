#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace dropjit::python::numpy {
namespace {

/// The dtype of each built-in NumPy type, indexed by type number. `initialize` fills it in.
std::array<std::optional<DType>, NPY_NTYPES_LEGACY> dtypes;

std::optional<Encoding> encoding_of_type(int number) {
  if (PyTypeNum_ISBOOL(number)) return Encoding::boolean;
  if (PyTypeNum_ISSIGNED(number)) return Encoding::signed_integer;
  if (PyTypeNum_ISUNSIGNED(number)) return Encoding::unsigned_integer;
  if (PyTypeNum_ISFLOAT(number)) return Encoding::ieee_float;
  return std::nullopt;
}

PyArray_Descr* bfloat16_descriptor() {
  static Imported scalar_type("ml_dtypes", "bfloat16");
  static PyArray_Descr* descriptor = nullptr;
  if (descriptor == nullptr && PyArray_DescrConverter(scalar_type.get().ptr(), &descriptor) == 0) {
    throw nb::python_error();
  }
  return descriptor;
}

DType read_dtype(PyArray_Descr* descriptor) {
  if (PyDataType_ISNOTSWAPPED(descriptor)) {
    if (const auto number = static_cast<std::size_t>(descriptor->type_num);
        number < dtypes.size()) {
      if (const std::optional<DType> dtype = dtypes[number]) return *dtype;
    }
    if (PyDataType_ISUSERDEF(descriptor) &&
        descriptor->type_num == bfloat16_descriptor()->type_num) {
      return DType::bfloat16;
    }
  }
  throw TypeError(std::string("dropjit has no dtype ") +
                  nb::str(nb::handle(reinterpret_cast<PyObject*>(descriptor))).c_str());
}

/// A new reference to NumPy's descriptor of `dtype`.
PyArray_Descr* descriptor_of(DType dtype) {
  for (int number = 0; number < NPY_NTYPES_LEGACY; ++number) {
    if (dtypes[number] == dtype) return PyArray_DescrFromType(number);
  }
  PyArray_Descr* descriptor = bfloat16_descriptor();
  Py_INCREF(reinterpret_cast<PyObject*>(descriptor));
  return descriptor;
}

}  // namespace

void initialize() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  for (int number = 0; number < NPY_NTYPES_LEGACY; ++number) {
    if (const std::optional<Encoding> encoding = encoding_of_type(number)) {
      PyArray_Descr* descriptor = PyArray_DescrFromType(number);
      dtypes[number] = find_dtype(*encoding, PyDataType_ELSIZE(descriptor));
      Py_DECREF(reinterpret_cast<PyObject*>(descriptor));
    }
  }
}

bool is_array(nb::handle object) { return PyArray_Check(object.ptr()); }

nb::object plain_number(nb::handle object) {
  PyObject* number = object.ptr();
  if (!PyArray_IsScalar(number, Generic)) return {};
  if (PyArray_IsScalar(number, Bool)) return nb::bool_(object);
  if (PyArray_IsScalar(number, Integer)) return checked(PyNumber_Long(number));
  if (PyArray_IsScalar(number, Floating) || Py_TYPE(number) == bfloat16_descriptor()->typeobj) {
    return checked(PyNumber_Float(number));
  }
  return {};
}

Tensor view(nb::handle object, Lifetime lifetime) {
  static Imported is_masked("numpy.ma", "is_masked");
  if (!PyArray_CheckExact(object.ptr()) && invoke(is_masked.get(), object).is(Py_True)) {
    throw TypeError(
        "the array has masked elements, which would count like the others: pass its filled(value)");
  }
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const DType dtype = read_dtype(PyArray_DESCR(array));
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(array));
  const Shape shape(std::span(PyArray_DIMS(array), rank));

  ViewOptions options{.read_only = !PyArray_ISWRITEABLE(array)};
  if (!PyArray_IS_C_CONTIGUOUS(array)) {
    Strides& strides = options.strides.emplace(std::span(PyArray_STRIDES(array), rank));
    const std::int64_t bytes = PyArray_ITEMSIZE(array);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (shape[axis] > 1 && strides[axis] % bytes != 0) {
        throw ValueError("a stride of " + std::to_string(strides[axis]) +
                         " bytes is not a whole number of " + to_string(dtype) + " elements");
      }
      strides[axis] /= bytes;
    }
  }
  if (lifetime == Lifetime::capture) options.owner = keep_alive(nb::borrow(object));
  return {PyArray_DATA(array), dtype, shape, std::move(options)};
}

std::uint64_t digest(nb::handle object, std::uint64_t seed) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (!is_array(object) || !PyArray_IS_C_CONTIGUOUS(array)) {
    throw TypeError("digest: expected a contiguous NumPy array");
  }
  const auto bytes = static_cast<std::size_t>(PyArray_NBYTES(array));
  return XXH3_64bits_withSeed(PyArray_DATA(array), bytes, seed);
}

nb::object wrap(const Tensor& result) {
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, descriptor_of(result.dtype()), static_cast<int>(result.rank()),
      result.shape().begin(), nullptr, result.data(), NPY_ARRAY_CARRAY, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()),
                            as_capsule(result.owner()).release().ptr()) < 0) {
    throw nb::python_error();
  }
  return array;
}

}  // namespace dropjit::python::numpy
