#pragma once

// Prints the instructions that draw random bits (`keep_run`, `keep_down` and `word_run`), from
// templates/llvm/draws.ll.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

inline bool is_draw(Op op) {
  return op == Op::keep_run || op == Op::word_run || op == Op::keep_down;
}

/// The most columns in a strip. Strips are short so that Philox's arithmetic overlaps with the
/// kernel's memory traffic.
inline constexpr std::int64_t strip_columns = 512;

/// Prints each draw in two parts: Philox fills a buffer on the stack, for a strip or for a group of
/// rows, and each vector of columns later reads its bits from that buffer.
class Draws {
 public:
  Draws(const Kernel& kernel, const Processor& processor, int group_rows);

  /// Whether `ref` is a draw that is made for a group of rows at once.
  bool is_for_group(Ref ref) const;
  /// Whether `ref` is a draw that is made for each strip of a row.
  bool is_for_strip(Ref ref) const { return is_draw(kernel_[ref].op) && !is_for_group(ref); }
  bool need_groups() const { return !by_rows_.empty() || !by_columns_.empty(); }

  void allocate(const Scope& launch) const;
  /// Discards the stretches of the streams whose key or threshold changes at `rate`, which is
  /// `Rate::tile` or `Rate::row`.
  void forget(const Scope& scope, Rate rate) const;
  /// Makes the draws for the rows from %group to %group.end.
  void draw_group(const Scope& group) const;
  /// Makes `draws` for the columns from `strip` to `<strip>.end`.
  void draw_strip(const Scope& row, const std::vector<Ref>& draws, const std::string& strip) const;
  /// Defines `ref` from what was drawn for its group, or for the strip that begins at `strip`.
  void read(const Scope& vector, Ref ref, const std::string& strip) const;

 private:
  /// The format of a strip's buffer: the helper that fills it, and the bytes for each Philox block.
  struct Holding {
    std::string_view helper;
    std::int64_t block_bytes;
  };

  Holding holding(Ref ref) const;
  /// How often the draw's key or threshold changes. The result is never below `Rate::tile`.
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
  std::vector<Ref> by_rows_;     ///< Group draws with a row in each lane.
  std::vector<Ref> by_columns_;  ///< Group draws with a column in each lane.
};

}  // namespace dropjit::jit::cpu
