#pragma once

#include <string>

#include "jit/emit/kernel.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {

inline std::int64_t bytes_of(Scalar type) { return divide_up(bit_width(type), 8); }

/// Shares out a block's dynamic shared memory, which the text calls `scratch`.
class SharedMemory {
 public:
  /// Reserves `bytes` bytes, and declares `name` as a `type*` that points to them.
  void add(std::string_view type, std::string_view name, std::int64_t bytes) {
    lines_ += text("{0}* const {1} = reinterpret_cast<{0}*>(scratch + {2});\n", type, name, used_);
    used_ += divide_up(bytes, 64) * 64;
  }

  std::int64_t bytes() const { return used_; }
  std::string declarations() const {
    return used_ == 0 ? "" : "extern __shared__ __align__(64) u8 scratch[];\n" + lines_;
  }

 private:
  std::string lines_;
  std::int64_t used_ = 0;
};

}  // namespace dropjit::jit::cuda
