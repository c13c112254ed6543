#pragma once

/// @file
/// The list in which a function returns its results.

#include <dropjit/error.hpp>

#include <string>
#include <utility>
#include <vector>

namespace dropjit {

/// The results of a function, as a vector. A single result also converts implicitly to `T`, so you
/// can write `Tensor y = f(x)`.
template <class T>
class Results : public std::vector<T> {
 public:
  /// Has all the constructors of a vector.
  using std::vector<T>::vector;
  /// No results.
  Results() = default;
  /// Takes the elements of a vector.
  Results(std::vector<T> values) : std::vector<T>(std::move(values)) {}

  /// The only result. Throws `TypeError` unless there is exactly one.
  operator T() const {
    if (this->size() != 1) {
      throw TypeError("expected one result, got " + std::to_string(this->size()));
    }
    return this->front();
  }
};

}  // namespace dropjit
