#pragma once

// Prints the accesses whose elements are consecutive down the rows and not along the columns.
// Gathering those is slow, so a group of rows is copied through a buffer on the stack, a square of
// vectors at a time.

#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

/// The widest tile whose transposed tensors fit their buffers, if they have 4-byte elements.
std::int64_t staged_columns(const Space& space, const Processor& processor);

class Transposes {
 public:
  Transposes(const Kernel& kernel, const Processor& processor, int group_rows);

  /// One tensor's buffer.
  struct Staged {
    std::size_t buffer = 0;
    Ref offset = 0;
    bool is_store = false;
    std::string name;
  };

  const std::vector<Staged>& all() const { return staged_; }
  /// The buffer that serves an access, or null.
  const Staged* find(std::size_t buffer, Ref offset, bool is_store) const;

  void allocate(Block& block) const;
  /// Fills the loads' buffers for the rows from %group to %group.end. It defines the first as the
  /// row of `group`.
  void fill(Block& group) const;
  /// Drains those of the stores.
  void drain(Block& group) const;
  /// Has a vector block fetch its share of the next group, which no hardware prefetcher foresees.
  void prefetch(Block& block, const Cursor& cursor) const;
  /// The pointer to a vector block's lanes in the buffer.
  std::string lanes_at(Block& block, const Staged& staged, const std::string& name,
                       const Cursor& cursor) const;

 private:
  /// Whether a few rows fill all the room between one column and the next.
  bool is_interleaved(const Staged& staged) const;
  void copy(Block& block, const Staged& staged) const;
  void consider(std::size_t buffer, Ref offset, bool is_store);

  const Kernel& kernel_;
  int lanes_;
  int group_rows_;
  int height_ = 0;          ///< The most rows in a group.
  std::int64_t bytes_ = 0;  ///< Of all the buffers.
  std::vector<Staged> staged_;
};

}  // namespace dropjit::jit::cpu
