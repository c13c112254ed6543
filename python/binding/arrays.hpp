#pragma once

// Converts Python's numbers and arrays to the library's arguments, and its results to Python
// arrays. No element is ever copied.

#include <dropjit/argument.hpp>

#include <optional>

#include "interpreter.hpp"

namespace dropjit::python {

/// The Python result of `save_key`: keys that only `with_saved_key` can open.
struct SavedKey {
  Tensor keys;
};

/// The library that an array belongs to.
enum class Kind : std::uint8_t { none, numpy, pytorch, dlpack, saved_key };

/// How long a view of an array must stay valid.
enum class Lifetime : std::uint8_t {
  call,     ///< For one call, during which the caller keeps the array alive.
  capture,  ///< A trace captures the array, so the view keeps the memory alive.
};

/// `object` as a scalar argument, if it is a number of Python or NumPy.
std::optional<Argument> read_scalar(nb::handle object);

nb::tuple to_tuple(const Shape& shape);

Kind kind_of(nb::handle object);

/// A view of the array `object`, whose kind is `kind`.
Tensor view_of(nb::handle object, Kind kind, Lifetime lifetime);

/// `result` as an array of the same kind as `model`.
nb::object to_array(Tensor&& result, Kind kind, nb::handle model);

}  // namespace dropjit::python
