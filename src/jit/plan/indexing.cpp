#include "jit/plan/indexing.hpp"

#include <algorithm>
#include <bit>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

Tile choose_tile(const Space& space, const Printer& printer) {
  Tile tile = printer.tile(space);
  if (space.totals > 0) tile.rows = space.block;
  if (space.reduced == Reduced::columns)
    tile.columns = space.whole_rows ? space.columns : space.block;
  tile.rows = std::clamp<std::int64_t>(tile.rows, 1, space.rows);
  tile.columns = divide_up(std::min(tile.columns, space.columns), column_granule) * column_granule;
  return tile;
}

/// An upper bound on the columns of a tile, or 0 for none. A generic kernel gets one of a few fixed
/// bounds, so that many shapes share its text.
std::int64_t widest_tile(const Tiling& tiling, const Arrangement& arrangement, bool generic) {
  const std::int64_t columns = std::min(tiling.tile.columns, tiling.space.columns);
  if (!generic) return columns;
  if (tiling.space.reduced != Reduced::columns) {
    if (arrangement.rows.varies_key && tiling.space.columns <= short_row) return short_row;
    if (arrangement.transposes) return widest_transposed;
    return tiling.space.draws_down ? widest_drawn_down : 0;
  }
  if (tiling.space.whole_rows && tiling.space.columns <= short_row) return short_row;
  for (const std::int64_t blocks : {1, 4, 8}) {
    if (columns <= blocks * block_terms) return blocks * block_terms;
  }
  return widest_row;
}

/// Whether every index and offset fits 32 bits, with room to count past a tile's end.
bool fits_32_bits(const Fusion& fusion) {
  constexpr std::int64_t limit = std::int64_t{1} << 30;
  const auto fits = [&](const Access& access) {
    if (access.kind == Access::Kind::iota) return true;
    std::int64_t reach = std::abs(access.offset.start);
    for (std::size_t axis = 0; axis < fusion.domain.shape.size(); ++axis) {
      reach += std::abs(access.offset.strides[axis]) * (fusion.domain.shape[axis] - 1);
    }
    if (is_key(access.location.dtype)) reach += std::abs(access.location.strides.back());
    if (const auto& accumulators = access.location.unfinished)
      reach += accumulators->count * accumulators->stride;
    return reach < limit;
  };
  return element_count(fusion.domain.shape) < limit && std::ranges::all_of(fusion.accesses, fits);
}

}  // namespace

std::size_t Words::add(const Word& word) {
  words_.push_back(word);
  return words_.size() - 1;
}

Expr Words::passed(Scalar type, const Word& word, int zero_bits) {
  return builder_.word(type, add(word), zero_bits);
}

Expr Words::known(Scalar type, std::uint64_t bits, std::string_view name, int zero_bits) {
  if (generic_) return passed(type, {.value = bits}, zero_bits).named(name);
  return is_float(type) ? builder_.emit(Op::constant, type, {}, bits)
                        : builder_.integer(type, static_cast<std::int64_t>(bits));
}

Indexing::Indexing(const Fusion& fusion, bool generic, const Printer& printer, Builder& builder,
                   Words& words, Kernel& kernel, Tiling& tiling)
    : fusion_(fusion), arrangement_(arrange(fusion, generic, printer)), words_(words) {
  tiling.space = arrangement_.space(fusion);
  tiling.tile = choose_tile(tiling.space, printer);
  const std::int64_t row_tiles = divide_up(tiling.space.rows, tiling.tile.rows);
  const std::int64_t column_tiles = divide_up(tiling.space.columns, tiling.tile.columns);
  const bool by_accumulator = std::ranges::any_of(fusion.stores, [&](const FusedStore& store) {
    return fusion.accesses[store.access].location.unfinished.has_value();
  });
  const Accumulators order = printer.accumulators().value_or(Accumulators{});
  const std::int64_t accumulators = by_accumulator ? order.used_by(tiling.space.rows) : 1;
  tiling.generic = generic;
  tiling.tiles = tiling.space.batch * row_tiles * accumulators * column_tiles;

  if (printer.narrow_indices() && fits_32_bits(fusion)) type_ = Scalar::i32;
  kernel.index = type_;
  kernel.reduced = tiling.space.reduced;
  kernel.tile_is_accumulator = by_accumulator;
  kernel.draws_down = arrangement_.draws_down;
  kernel.has_scale = printer.has_scale();
  kernel.is_staged = tiling.tile.is_staged;
  kernel.widest = tiling.widest = widest_tile(tiling, arrangement_, generic);
  // A printer sizes its stack arrays by `widest`, so a wider tile would overflow them.
  if (kernel.widest != 0 && kernel.widest < std::min(tiling.tile.columns, tiling.space.columns)) {
    fail<Error>("dropjit made an invalid kernel: a tile is wider than {} columns", kernel.widest);
  }
  if (!generic) kernel.tile = {divide_up(tiling.tile.rows, accumulators), tiling.tile.columns};
  kernel.tiles = size(tiling.tiles, "tiles").ref();

  // Splits the tile's number into indices. The column tile varies fastest, then the accumulator,
  // then the row tile, and then the batch axes from the innermost out.
  Expr rest = builder.emit(Op::tile, type_).named("tile");
  const auto take = [&](Expr count, std::string_view name) {
    const Expr index = rest % count;
    rest = rest / count;
    return index.named(name);
  };
  const Expr zero = builder.integer(type_, 0);
  const bool has_rows = generic || tiling.space.rows > 1;

  column_tile_ = take(size(column_tiles, "column_tiles"), "column_tile");
  const Expr width =
      size(tiling.tile.columns, "tile_columns", std::countr_zero(std::uint64_t{column_granule}));
  const Expr column_begin = (column_tile_ * width).named("column_begin");
  kernel.column_begin = column_begin.ref();
  kernel.column_end =
      lesser(column_begin + width, size(tiling.space.columns, "columns")).named("column_end").ref();

  if (by_accumulator) accumulator_ = take(size(accumulators, "accumulators"), "accumulator");
  row_tile_ = has_rows ? take(size(row_tiles, "row_tiles"), "row_tile") : zero;
  const Expr height = has_rows ? size(tiling.tile.rows, "tile_rows") : zero + 1;
  const Expr row_begin = (row_tile_ * height).named("row_begin");
  kernel.row_begin = row_begin.ref();
  kernel.row_end = lesser(row_begin + height, has_rows ? size(tiling.space.rows, "rows") : height)
                       .named("row_end")
                       .ref();
  row_ = has_rows ? builder.emit(Op::row, type_).named("row") : zero;
  if (by_accumulator) take_one_accumulator(order, kernel);

  members_.resize(arrangement_.batch.size());
  for (std::size_t axis = members_.size(); axis-- > 0;) {
    members_[axis] = axis == 0 ? rest.named("member")
                               : take(size(arrangement_.batch[axis].extent, "members"), "member");
  }
}

/// Narrows the tile from a whole block of rows to the rows that go to one of the block's
/// accumulators. The kernel's row then counts that accumulator's terms from 0.
void Indexing::take_one_accumulator(Accumulators accumulators, Kernel& kernel) {
  const Expr block_begin(row_.builder(), kernel.row_begin);
  const Expr terms = Expr(row_.builder(), kernel.row_end) - block_begin;
  const std::int64_t round = accumulators.count;
  const Expr in_last_round = lesser(terms % round - accumulator_, terms.like(1));
  kernel.row_begin = terms.like(0).ref();
  kernel.row_end =
      (terms / round + greater(in_last_round, terms.like(0))).named("accumulator_terms").ref();
  row_ = (block_begin + accumulator_ + row_ * round).named("accumulator_row");
}

Expr Indexing::size(std::int64_t value, std::string_view name, int zero_bits) {
  return words_.known(type_, static_cast<std::uint64_t>(value), name, zero_bits);
}

Indexing::Line Indexing::line(std::size_t access) {
  const Access& what = fusion_.accesses[access];
  const bool is_total = what.kind == Access::Kind::partials;
  const Scalar type = what.kind == Access::Kind::iota ? Scalar::i64 : type_;
  const auto number = [&](std::int64_t value, std::string_view name) {
    return words_.known(type, static_cast<std::uint64_t>(value), name);
  };

  Expr start = what.starts_at_address() ? row_.builder().integer(type, 0)
                                        : number(what.offset.start, "start");
  const auto advance = [&](Expr index, const Axis& axis) {
    start = start + convert(index, type) * number(axis.strides[access], "stride");
  };
  for (std::size_t axis = 0; axis < members_.size(); ++axis) {
    advance(members_[axis], arrangement_.batch[axis]);
  }
  // Even a generic kernel compiles in two kinds of row stride: a 0 that lowers the access's rate,
  // since rates decide what is hoisted, and a 1 that a group of rows relies on. Other row strides
  // are passed at launch, so a shape with an extent of 1 seldom needs a kernel of its own.
  const bool writes = what.writes();
  const bool is_drawn_down = arrangement_.draws_down && what.kind == Access::Kind::iota &&
                             arrangement_.rows.strides[access] == 1;
  if (is_drawn_down || (arrangement_.transposes &&
                        is_transposed(arrangement_.rows, arrangement_.columns, fusion_, access))) {
    start = start + convert(row_, type);
  } else if (writes || arrangement_.rows.strides[access] != 0 ||
             arrangement_.columns.strides[access] != 0) {
    advance(is_total && arrangement_.rows.reduced ? row_tile_ : row_, arrangement_.rows);
  }
  if (is_total && what.location.unfinished) {
    start = start + accumulator_ * number(what.location.unfinished->stride, "accumulator_stride");
  }
  if (is_total && arrangement_.columns.reduced) advance(column_tile_, arrangement_.columns);
  if (what.kind == Access::Kind::row_store || (is_total && arrangement_.columns.reduced)) {
    return {start, start.like(0)};
  }

  // With a single column any step gives the same offset, but a store needs a step other than 0.
  const std::int64_t step =
      writes && arrangement_.columns.extent == 1 ? 1 : arrangement_.columns.strides[access];
  return {start, step == 0 || step == 1 ? start.like(step) : number(step, "step")};
}

bool Indexing::is_byte_aligned_run(std::size_t access) const {
  const auto whole_bytes = [&](const Axis& axis) { return axis.strides[access] % 8 == 0; };
  return arrangement_.columns.strides[access] == 1 &&
         fusion_.accesses[access].offset.start % 8 == 0 && whole_bytes(arrangement_.rows) &&
         std::ranges::all_of(arrangement_.batch, whole_bytes);
}

}  // namespace dropjit::jit
