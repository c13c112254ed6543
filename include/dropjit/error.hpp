#pragma once

/// @file
/// The exceptions that dropjit throws.

#include <dropjit/export.h>

#include <stdexcept>

namespace dropjit {

/// The base class of dropjit's exceptions. A plain `Error` means that the machine is at fault and
/// not the input, as when memory runs out.
class DROPJIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown when an argument has a bad value, such as a bad probability, shape, axis or layout.
class DROPJIT_API ValueError : public Error {
 public:
  using Error::Error;
};

/// Thrown when an argument has the wrong kind or dtype, or when the number of arguments is wrong.
class DROPJIT_API TypeError : public Error {
 public:
  using Error::Error;
};

}  // namespace dropjit
