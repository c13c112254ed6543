#pragma once

#include <dropjit/error.hpp>

#include <string>
#include <utility>
#include <vector>

namespace dropjit {

/// What a function returns: a vector that also converts to its element when it has just one.
template <class T>
class Results : public std::vector<T> {
 public:
  /// Made as a vector is, or from one.
  using std::vector<T>::vector;
  Results() = default;
  Results(std::vector<T> values) : std::vector<T>(std::move(values)) {}

  /// The only result. Throws `TypeError` if there are more or none.
  operator T() const {
    if (this->size() != 1) {
      throw TypeError("expected one result, got " + std::to_string(this->size()));
    }
    return this->front();
  }
};

}  // namespace dropjit
