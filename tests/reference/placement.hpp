#pragma once

// Puts arrays in the memory of the device under test, and calls the library on them.

#include "reference/array.hpp"
#include "reference/random.hpp"
#include "support/device.hpp"

namespace reference {

Array read(const dj::Tensor& tensor);

/// The arguments of a call, and optionally its outputs, laid out in the device's memory.
class Placement {
 public:
  /// Lays the arguments out row-major. If `random` is given, each gets a random layout instead:
  /// transposed, sliced, reversed, broadcast or shifted.
  explicit Placement(const Arrays& arguments, Random* random = nullptr);

  /// Makes the call write to given outputs with random layouts. An output may overwrite an argument
  /// that it fits.
  void give_outputs(const dj::Compiled& compiled, Random& random);

  std::vector<dj::Argument> arguments() const;
  Arrays call(const dj::Compiled& compiled) const;

  /// Whether the call wrote only the outputs' elements: the bytes around and between them, and the
  /// arguments that are not outputs, must be unchanged.
  bool intact() const;
  std::string describe() const;

 private:
  struct Buffer {
    dj::Tensor tensor;
    std::vector<std::byte> bytes;  ///< The whole allocation, as it was before the call.
    Shape places;                  ///< Where each element is in `bytes`.
    bool written = false;
  };

  static Buffer place(const Array& x, Random* random, bool may_repeat);

  Arrays values_;
  std::vector<Buffer> buffers_;  ///< One for each argument, and then the outputs.
  std::vector<dj::Tensor> outputs_;
  bool keys_by_value_ = true;
};

}  // namespace reference
