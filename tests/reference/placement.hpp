#pragma once

// Puts arrays in the memory of the device under test, and calls the library on them.

#include "reference/array.hpp"
#include "reference/random.hpp"
#include "support/device.hpp"

namespace reference {

Array read(const dj::Tensor& tensor);

/// The arguments of a call, and perhaps its outputs.
class Placement {
 public:
  /// Row-major, or with `random` in any layout: transposed, sliced, reversed, broadcast or shifted.
  explicit Placement(const Arrays& arguments, Random* random = nullptr);

  /// Makes the call write to outputs in any layout, and over its arguments where they fit.
  void give_outputs(const dj::Compiled& compiled, Random& random);

  std::vector<dj::Argument> arguments() const;
  Arrays call(const dj::Compiled& compiled) const;

  /// Whether every byte around and between the outputs, and of the other arguments, is as it was.
  bool intact() const;
  std::string describe() const;

 private:
  struct Buffer {
    dj::Tensor tensor;
    std::vector<std::byte> bytes;  ///< All of its memory, before the call.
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
