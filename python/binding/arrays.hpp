#pragma once

// Python's numbers and arrays as the library's arguments, and its results as arrays. No element is
// ever copied.

#include <dropjit/argument.hpp>

#include <optional>

#include "interpreter.hpp"

namespace dropjit::python {

/// What `save_key` gives: keys that only `with_saved_key` can open.
struct SavedKey {
  Tensor keys;
};

/// The library that an array belongs to.
enum class Kind : std::uint8_t { none, numpy, pytorch, dlpack, saved_key };

/// For how long a view is needed.
enum class Lifetime : std::uint8_t {
  call,     ///< The caller holds the object meanwhile.
  capture,  ///< A trace captures the array, so the view keeps the memory alive.
};

/// The number that `object` is, if it is one of Python's or NumPy's.
std::optional<Argument> read_scalar(nb::handle object);

nb::tuple to_tuple(const Shape& shape);

Kind kind_of(nb::handle object);

/// A view of an array of that kind.
Tensor view_of(nb::handle object, Kind kind, Lifetime lifetime);

/// `result` as an array of the same kind as `model`.
nb::object to_array(Tensor&& result, Kind kind, nb::handle model);

}  // namespace dropjit::python
