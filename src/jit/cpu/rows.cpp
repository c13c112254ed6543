#include "jit/cpu/rows.hpp"

#include <algorithm>

namespace dropjit::jit::cpu {
namespace {

/// A boolean has no address of its own in a vector.
Scalar addressable(Scalar type) { return type == Scalar::boolean ? Scalar::u8 : type; }

}  // namespace

int squad_rows(const Kernel& kernel, int lanes) {
  const bool pays = kernel.reduced == Reduced::columns && kernel.widest <= short_row &&
                    (!kernel.tile || kernel.tile->rows >= lanes / 4);
  return pays && HeldRows(kernel, lanes).fit(passes(kernel, Holding::results)) ? lanes : 1;
}

Rows::Rows(const Kernel& kernel, int squad_rows, const Draws& draws, const Sweeps& sweeps)
    : kernel_(kernel), squad_rows_(squad_rows), draws_(draws), sweeps_(sweeps) {
  for (std::size_t index = 0; squad_rows > 1 && index <= sweeps.passes().size(); ++index) {
    for (const Ref ref : needs(roots_of(index), true)) {
      if (kernel[ref].pass > 0) shared_.insert(ref);
    }
  }
}

/// What pass `index` uses, or after the last one, what the row's own stores do.
std::vector<Ref> Rows::roots_of(std::size_t index) const {
  const std::vector<Pass>& passes = sweeps_.passes();
  const Pass pass = index < passes.size() ? passes[index] : Pass{.stores = row_stores(kernel_)};
  std::vector<Ref> users = pass.instructions;
  users.insert(users.end(), pass.reductions.begin(), pass.reductions.end());
  if (index + 1 == passes.size())
    std::ranges::copy(all_of(kernel_, Op::total), std::back_inserter(users));

  std::vector<Ref> roots;
  for (const Store& store : pass.stores) roots.insert(roots.end(), {store.offset, store.value});
  for (const Ref user : users) {
    // The keys of members that are rows are derived for the whole group.
    if (kernel_[user].op == Op::keep_run && draws_.is_grouped(user)) continue;
    roots.insert(roots.end(), kernel_[user].operands.begin(), kernel_[user].operands.end());
  }
  return roots;
}

std::vector<Ref> Rows::needs(const std::vector<Ref>& roots, bool to_shared) const {
  std::vector<bool> needed(kernel_.instructions.size());
  for (const Ref root : roots) needed[root] = true;
  std::vector<Ref> refs;
  for (Ref ref = needed.size(); ref-- > 0;) {
    if (!needed[ref] || kernel_[ref].rate != Rate::row) continue;
    refs.push_back(ref);
    if (kernel_[ref].op == Op::reduce || (to_shared && kernel_[ref].pass > 0)) continue;
    for (const Ref operand : kernel_[ref].operands) needed[operand] = true;
  }
  return {refs.rbegin(), refs.rend()};
}

void Rows::allocate(Block& launch) const {
  for (const Ref ref : shared_) {
    launch.line("{} = alloca {}", shared(ref),
                type_name(addressable(kernel_[ref].type), squad_rows_));
  }
}

void Rows::print(Block& outer, const Range& rows, bool in_group) const {
  outer.append(squad_rows_ > 1 ? in_squads(outer, rows, in_group)
                               : one_by_one(outer, rows, in_group));
}

void Rows::start_row(Block& row, bool in_group) const {
  if (in_group) row.line("{0}.in_group = sub i64 {0}, %group", row.row());
  if (squad_rows_ > 1) row.line("{0}.in_squad = sub i64 {0}, %squad", row.row());
  sweeps_.start_row(row);
}

std::string Rows::one_by_one(const Block& outer, const Range& rows, bool in_group) const {
  const std::size_t passes = sweeps_.passes().size();
  std::vector<Ref> roots;
  for (std::size_t index = 0; index <= passes; ++index)
    std::ranges::copy(roots_of(index), std::back_inserter(roots));
  const std::vector<Ref> values = needs(roots, false);

  Block row = outer.of_rows(1, "");
  start_row(row, in_group);
  for (std::size_t index = 0; index <= passes; ++index) {
    for (const Ref ref : values) {
      if (kernel_[ref].pass == index) print_instruction(row, kernel_, ref);
    }
    if (index < passes) sweeps_.sweep(row, index);
  }
  sweeps_.print_stores(row, row_stores(kernel_), "row_store", {});
  return loop("row", rows.begin, rows.end, 1, row.text());
}

std::string Rows::in_squads(const Block& outer, const Range& rows, bool in_group) const {
  const std::vector<Ref> values = needs({shared_.begin(), shared_.end()}, false);
  Block squad = outer.of_rows(squad_rows_, ".squad");
  squad.bound("%squad", squad_rows_, rows.end);
  squad.count_rows("%squad");
  for (std::size_t index = 0; index <= sweeps_.passes().size(); ++index) {
    for (const Ref ref : values) {
      if (kernel_[ref].pass != index) continue;
      print_instruction(squad, kernel_, ref);
      if (shared_.contains(ref)) share(squad, ref);
    }
    if (!roots_of(index).empty()) squad_pass(squad, index, in_group);
  }
  return loop("squad", rows.begin, rows.end, squad_rows_, squad.text());
}

void Rows::squad_pass(Block& squad, std::size_t index, bool in_group) const {
  const bool is_pass = index < sweeps_.passes().size();
  Block row = squad.of_rows(1, is_pass ? sweeps_.tag(index) : ".results");
  start_row(row, in_group);
  for (const Ref ref : needs(roots_of(index), true)) {
    if (shared_.contains(ref)) {
      take_share(row, ref);
    } else {
      print_instruction(row, kernel_, ref);
    }
  }
  if (is_pass) {
    sweeps_.sweep(row, index);
  } else {
    sweeps_.print_stores(row, row_stores(kernel_), "row_store", {});
  }
  squad.append(loop(row.row().substr(1), "%squad", "%squad.end", 1, row.text()));
  if (!is_pass) return;
  for (const RowReduction& reduction : sweeps_.reductions(index)) reduction.finish_squad(squad);
}

std::string Rows::shared(Ref ref) const { return text("%{}.{}.shared", kernel_[ref].name, ref); }

void Rows::share(Block& squad, Ref ref) const {
  const Scalar type = addressable(kernel_[ref].type);
  std::string value = squad.name(ref);
  if (type != kernel_[ref].type) {
    value += ".bytes";
    squad.line("{} = zext {} to {}", value, squad.typed(ref), type_name(type, squad_rows_));
  }
  store_lanes(squad, value, type, shared(ref), {});
}

void Rows::take_share(Block& row, Ref ref) const {
  const Scalar type = addressable(kernel_[ref].type);
  const std::string name = row.name(ref);
  const std::string loaded = type != kernel_[ref].type ? name + ".byte" : name;
  row.line("{}.address = getelementptr {}, ptr {}, i64 {}.in_squad", name, type_name(type),
           shared(ref), row.row());
  load_lanes(row, loaded, type, name + ".address", {});
  if (loaded != name) row.line("{} = trunc i8 {} to i1", name, loaded);
}

}  // namespace dropjit::jit::cpu
