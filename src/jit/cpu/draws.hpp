#pragma once

// Prints the draws, which are `keep_run`, `keep_down` and `word_run`: templates/llvm/draws.ll.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

inline bool is_draw(Op op) {
  return op == Op::keep_run || op == Op::word_run || op == Op::keep_down;
}

/// The most columns in a strip. They are so few that drawing overlaps with the memory traffic.
inline constexpr std::int64_t strip_columns = 512;

class Draws {
 public:
  Draws(const Kernel& kernel, const Processor& processor, int group_rows);

  /// Whether `ref` is a draw that is made for a group of rows at once.
  bool is_for_group(Ref ref) const;
  /// Whether `ref` is a draw that is made for each strip of a row.
  bool is_for_strip(Ref ref) const { return is_draw(kernel_[ref].op) && !is_for_group(ref); }
  bool need_groups() const { return !by_rows_.empty() || !by_columns_.empty(); }

  void allocate(const Scope& launch) const;
  /// Drops what was drawn from the streams that change at this `rate`: with each tile or row.
  void forget(const Scope& scope, Rate rate) const;
  /// Makes the draws for the rows from %group to %group.end.
  void draw_group(const Scope& group) const;
  /// Makes `draws` for the columns from `strip` to `<strip>.end`.
  void draw_strip(const Scope& row, const std::vector<Ref>& draws, const std::string& strip) const;
  /// Defines `ref` from what was drawn for its group, or for the strip that begins at `strip`.
  void read(const Scope& vector, Ref ref, const std::string& strip) const;

 private:
  /// How the stack holds the draws of a strip.
  struct Holding {
    std::string_view helper;
    std::int64_t block_bytes;
  };

  Holding holding(Ref ref) const;
  /// How often the key or the threshold changes. Once a tile at least.
  Rate stream_rate(Ref ref) const;
  std::string bits(Ref ref) const { return name_for(kernel_, ref, ".drawn"); }
  /// The prefix of the names that a draw has in one strip.
  std::string in_strip(Ref ref, const std::string& strip) const;
  bool gives_words(Ref ref) const { return kernel_[ref].op == Op::word_run; }
  /// How many elements one Philox block serves.
  std::int64_t per_block(Ref ref) const { return gives_words(ref) ? 4 : 8; }
  /// Whether every row is known to start on a Philox block.
  bool is_aligned(Ref ref) const;
  /// The most Philox blocks that a row of a tile touches.
  std::int64_t philox_blocks(Ref ref) const;
  /// How many Philox blocks a strip draws at once.
  int strip_lanes(Ref ref) const;
  void draw_rows(Scope& rows, Ref ref) const;
  void draw_down(const Scope& group, Ref ref) const;

  const Kernel& kernel_;
  int counters_;
  int group_rows_;
  bool has_mask_registers_;
  std::vector<Ref> by_rows_;     ///< Those for a group, with a row in each lane.
  std::vector<Ref> by_columns_;  ///< And with a column in each.
};

}  // namespace dropjit::jit::cpu
