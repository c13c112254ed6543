#pragma once

// Prints the accesses whose elements are consecutive down the rows and not along the columns:
// templates/llvm/transposes.ll.

#include "jit/cpu/loop_nest.hpp"
#include "jit/cpu/room.hpp"

namespace dropjit::jit::cpu {

/// The most columns that a tile can have, if the copies of its transposed tensors are to fit in the
/// L1 cache. It assumes 4-byte elements.
std::int64_t transposed_columns(const Space& space, const Processor& processor);

/// Whether `kernel` has a load or store that is consecutive down the rows, and not along the
/// columns.
bool has_transposes(const Kernel& kernel);

class Transposes {
 public:
  Transposes(const Kernel& kernel, const LoopNest& nest);

  /// A row-major buffer that holds one group's rows of a transposed tensor.
  struct Copy {
    std::size_t buffer = 0;
    Ref offset = 0;  ///< A ramp, whose step is the tensor's stride along the columns.
    bool is_output = false;
    std::string name;
  };

  bool need_groups() const { return !copies_.empty(); }
  /// The copy that serves an access, or null.
  const Copy* find(std::size_t buffer, Ref offset, bool is_output) const;

  void allocate(const Scope& launch, Room& room) const;
  /// Fills the inputs' copies with the rows from %group to %group.end, and defines the scope's row
  /// as %group.
  void transpose_inputs(Scope& first_row) const;
  void transpose_outputs(const Scope& first_row) const;

  /// Defines `result` as a vector of columns from a copy.
  void load(const Scope& vector, const Copy& copy, const std::string& result) const;
  /// Writes a vector of columns to a copy. `name` is the prefix for temporary values.
  void store(const Scope& vector, const Copy& copy, const std::string& name,
             const std::string& value) const;
  /// Prints the prefetches with which a vector of columns fetches its share of the next group.
  void prefetch(const Scope& vector) const;

 private:
  /// The stride between the rows of a copy, in elements.
  std::int64_t pitch() const;
  std::int64_t bytes_of(std::size_t buffer) const;
  void consider(std::size_t buffer, Ref offset, bool is_output);
  std::vector<Slot> slots_of(const Scope& scope, const Copy& copy) const;
  bool is_ragged() const { return !ends_on(kernel_, lanes_); }
  /// Whether the tensor has at most four rows and no gaps between its columns, like the colour
  /// channels of an image.
  bool is_dense(const Copy& copy) const;
  void transpose(const Scope& first_row, const Copy& copy) const;

  const Kernel& kernel_;
  int lanes_;
  int group_rows_;
  int height_ = 0;          ///< The most rows in a group.
  std::int64_t bytes_ = 0;  ///< The total size of the copies.
  std::vector<Copy> copies_;
};

}  // namespace dropjit::jit::cpu
