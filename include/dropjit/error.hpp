#pragma once

#include <dropjit/export.h>

#include <stdexcept>

namespace dropjit {

/// The base of dropjit's exceptions. Thrown as itself when the machine, not the input, is at fault.
class DROPJIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument has a bad value: a probability, a shape, an axis, a layout.
class DROPJIT_API ValueError : public Error {
 public:
  using Error::Error;
};

/// An argument is of the wrong kind or dtype, or there are too many or too few.
class DROPJIT_API TypeError : public Error {
 public:
  using Error::Error;
};

}  // namespace dropjit
