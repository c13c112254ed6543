#pragma once

// A kernel's launch words, its tiles, and the offsets of its accesses.

#include <vector>

#include "jit/emit/builder.hpp"
#include "jit/emit/printer.hpp"
#include "jit/plan/arrangement.hpp"

namespace dropjit::jit {

/// Hands out a kernel's launch words.
class Words {
 public:
  Words(Builder& builder, std::vector<Word>& words, bool generic)
      : builder_(builder), words_(words), generic_(generic) {}

  std::size_t add(const Word& word);
  /// A value that is always passed at launch.
  Expr passed(Scalar type, const Word& word, int zero_bits = 0);
  /// A number that the plan knows. It is compiled in, unless the kernel is generic.
  Expr known(Scalar type, std::uint64_t bits, std::string_view name, int zero_bits = 0);

 private:
  Builder& builder_;
  std::vector<Word>& words_;
  bool generic_;
};

/// Cuts an arrangement into tiles, and computes where each access is in them.
class Indexing {
 public:
  /// Sets the tile bounds and the tiling flags of `kernel`, and fills in all of `tiling`.
  Indexing(const Fusion& fusion, bool generic, const Printer& printer, Builder& builder,
           Words& words, Kernel& kernel, Tiling& tiling);

  /// An offset in the current row: `start + step * column`.
  struct Line {
    Expr start;
    Expr step;
  };
  Line line(std::size_t access);

  /// Whether each row of a packed access is a run of consecutive bits that starts on a byte.
  bool is_byte_aligned_run(std::size_t access) const;

  /// Whether the kernel's reduced axis became its rows.
  bool reduces_rows() const { return arrangement_.rows.reduced; }

 private:
  void take_one_accumulator(Accumulators accumulators, Kernel& kernel);
  Expr size(std::int64_t value, std::string_view name, int zero_bits = 0);

  const Fusion& fusion_;
  Arrangement arrangement_;
  Words& words_;
  Scalar type_ = Scalar::i64;
  std::vector<Expr> members_;  ///< The index along each batch axis.
  Expr row_;
  Expr row_tile_;
  Expr column_tile_;
  Expr accumulator_;  ///< Which accumulator the tile is, if `Kernel::tile_is_accumulator`.
};

}  // namespace dropjit::jit
