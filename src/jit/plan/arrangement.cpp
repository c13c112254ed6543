#include "jit/plan/arrangement.hpp"

#include <algorithm>
#include <cmath>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

std::vector<Axis> axes_of(const Fusion& fusion) {
  const bool packs = std::ranges::any_of(fusion.stores, [&](const FusedStore& store) {
    return fusion.accesses[store.access].location.packed;
  });
  std::vector<Axis> axes;
  const Domain& domain = fusion.domain;
  for (std::size_t index = 0; index < domain.shape.size(); ++index) {
    Axis axis{.extent = domain.shape[index],
              .reduced = domain.reduced == index,
              .is_row = domain.row == index,
              .packed = packs && index + 1 == domain.shape.size(),
              .varies_key = fusion.varies_key[index]};
    for (const Access& access : fusion.accesses)
      axis.strides.push_back(access.offset.strides[index]);
    if (axis.extent > 1 || axis.packed) axes.push_back(axis);
  }
  return axes;
}

/// Whether two axes can be merged: for every access, a step along `outer` spans all of `inner`.
bool continues(const Axis& outer, const Axis& inner) {
  const auto is_fixed = [](const Axis& axis) { return axis.reduced || axis.is_row; };
  if (is_fixed(outer) || is_fixed(inner) || outer.packed || inner.extent == 1) return false;
  return std::ranges::equal(outer.strides, inner.strides, [&](std::int64_t a, std::int64_t b) {
    std::int64_t past_end = 0;  // An iota's value, unlike an address, may be close to 2^63.
    return !__builtin_mul_overflow(b, inner.extent, &past_end) && a == past_end;
  });
}

/// Merges one pair of axes, which need not be adjacent or in order. False if no pair can be merged.
bool merge_pair(std::vector<Axis>& axes) {
  for (auto outer = axes.begin(); outer != axes.end(); ++outer) {
    for (Axis& inner : axes) {
      if (&inner == &*outer || !continues(*outer, inner)) continue;
      inner.extent *= outer->extent;
      inner.varies_key = inner.varies_key || outer->varies_key;
      axes.erase(outer);
      return true;
    }
  }
  return false;
}

/// Whether masks can be drawn down `rows`: some mask's stream is consecutive along `rows`, and
/// strided along `columns`.
bool runs_down(const Axis& rows, const Axis& columns, const Fusion& fusion) {
  const bool is_too_wide =
      (columns.is_row || columns.reduced) && columns.extent > widest_drawn_down;
  if (fusion.draws_numbers || rows.varies_key || columns.varies_key || is_too_wide) return false;
  for (std::size_t index = 0; index < fusion.accesses.size(); ++index) {
    if (fusion.accesses[index].kind != Access::Kind::iota) continue;
    if (rows.strides[index] == 1 && columns.strides[index] > 1) return true;
  }
  return false;
}

/// A rough cost per element if vectors run along `axis`, in units of one contiguous access. `down`
/// is the axis that masks would then be drawn down, or null.
double cost_as_columns(const Axis& axis, const Axis* down, const Fusion& fusion, bool generic) {
  if (axis.packed || axis.is_row) return 0;
  constexpr double gather = 6;
  constexpr double scatter = 10;
  constexpr double philox_each = 24;  // One Philox call for each element instead of for eight.
  constexpr double drawn_down = 2;
  constexpr double row_overhead = 24;

  double cost = axis.varies_key ? 4 + philox_each : 4;
  for (std::size_t index = 0; index < fusion.accesses.size(); ++index) {
    if (axis.strides[index] == 0 || axis.strides[index] == 1) continue;
    switch (fusion.accesses[index].kind) {
      case Access::Kind::load: cost += gather; break;
      case Access::Kind::store: cost += scatter; break;
      case Access::Kind::iota:
        cost += down != nullptr && down->strides[index] == 1 ? drawn_down : philox_each;
        break;
      case Access::Kind::row_store:
      case Access::Kind::partials:
      case Access::Kind::custom_store: break;
    }
  }
  return generic ? cost : cost * (1 + row_overhead / static_cast<double>(axis.extent));
}

/// How far a step along `axis` goes in memory.
double distance(const Axis& axis, const Fusion& fusion) {
  double total = 0;
  for (std::size_t index = 0; index < fusion.accesses.size(); ++index) {
    if (fusion.accesses[index].kind == Access::Kind::iota) continue;
    total += std::log2(1 + std::abs(static_cast<double>(axis.strides[index])));
  }
  return total;
}

/// Whether some tensor is consecutive along `rows`, and not along `columns`.
bool has_transposed(const Axis& rows, const Axis& columns, const Fusion& fusion) {
  for (std::size_t index = 0; index < fusion.accesses.size(); ++index) {
    if (is_transposed(rows, columns, fusion, index)) return true;
  }
  return false;
}

/// Chooses the axis for the rows. `axes` is sorted by `distance`, shortest first.
std::vector<Axis>::iterator choose_rows(std::vector<Axis>& axes, const Axis& columns,
                                        const Fusion& fusion) {
  const auto reduced = std::ranges::find(axes, true, &Axis::reduced);
  if (reduced != axes.end()) return reduced;
  // Prefer an axis along which a strided tensor is consecutive. If that axis is the rows, the
  // tensor can be transposed, and otherwise it must be gathered.
  if (!axes.empty() && has_transposed(axes[0], columns, fusion)) return axes.begin();
  // Keys are derived once for each tile, so an axis along which they change is best left in the
  // batch. The exception is when tiles would then be too small to be worth their overhead.
  constexpr std::int64_t small_tile = 256;
  const auto shared_key = std::ranges::find(axes, false, &Axis::varies_key);
  const std::int64_t rows = shared_key != axes.end() ? shared_key->extent : 1;
  if (rows * columns.extent >= small_tile) return shared_key;
  return std::ranges::find_if(axes, [&](const Axis& axis) { return axis.extent >= rows; });
}

}  // namespace

bool is_transposed(const Axis& rows, const Axis& columns, const Fusion& fusion,
                   std::size_t access) {
  const Access::Kind kind = fusion.accesses[access].kind;
  const bool is_data = kind == Access::Kind::load || kind == Access::Kind::store;
  return is_data && rows.strides[access] == 1 && columns.strides[access] > 1;
}

Arrangement arrange(const Fusion& fusion, bool generic, const Printer& printer) {
  std::vector<Axis> axes = axes_of(fusion);
  while (merge_pair(axes)) {
  }
  std::ranges::stable_sort(axes, {}, [&](const Axis& axis) { return distance(axis, fusion); });

  const auto take = [&](std::vector<Axis>::iterator place) {
    if (place == axes.end())
      return Axis{.strides = std::vector<std::int64_t>(fusion.accesses.size())};
    Axis axis = std::move(*place);
    axes.erase(place);
    return axis;
  };
  const bool has_totals = std::ranges::any_of(
      fusion.accesses, [](const Access& access) { return access.kind == Access::Kind::partials; });
  const auto down_from = [&](const Axis& columns) {
    return std::ranges::find_if(axes, [&](const Axis& rows) {
      return printer.draws_down() && !has_totals && runs_down(rows, columns, fusion);
    });
  };
  Arrangement arrangement;
  arrangement.columns = take(std::ranges::min_element(axes, {}, [&](const Axis& axis) {
    const auto down = down_from(axis);
    return cost_as_columns(axis, down != axes.end() ? &*down : nullptr, fusion, generic);
  }));
  const auto down = down_from(arrangement.columns);
  arrangement.draws_down = down != axes.end();
  arrangement.rows =
      take(arrangement.draws_down ? down : choose_rows(axes, arrangement.columns, fusion));
  arrangement.transposes = has_transposed(arrangement.rows, arrangement.columns, fusion);
  arrangement.batch.assign(axes.rbegin(), axes.rend());
  if (generic && arrangement.batch.empty()) arrangement.batch.push_back(take(axes.end()));
  return arrangement;
}

Space Arrangement::space(const Fusion& fusion) const {
  Space space{.rows = rows.extent, .columns = columns.extent};
  for (const Axis& axis : batch) space.batch *= axis.extent;
  if (rows.reduced) space.reduced = Reduced::rows;
  if (columns.reduced || columns.is_row) space.reduced = Reduced::columns;
  space.whole_rows = columns.is_row;
  space.draws_down = draws_down;
  space.block = fusion.domain.block;
  for (std::size_t index = 0; index < fusion.accesses.size(); ++index) {
    const Access::Kind kind = fusion.accesses[index].kind;
    if (kind == Access::Kind::partials && rows.reduced) ++space.totals;
    if (kind == Access::Kind::load || kind == Access::Kind::store) {
      const std::int64_t along_rows = std::abs(rows.strides[index]);
      if (along_rows != 0 && along_rows < std::abs(columns.strides[index])) ++space.transposed;
    }
  }
  return space;
}

}  // namespace dropjit::jit
