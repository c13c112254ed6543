#include "jit/cpu/row_loops.hpp"

#include <algorithm>

#include "jit/cpu/instructions.hpp"
#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

RowLoops::RowLoops(const Kernel& kernel, const Printers& printers)
    : kernel_(kernel), printers_(printers), stores_(row_stores(kernel)) {
  for (std::size_t index = 0; index < printers.nest.passes.size(); ++index) {
    passes_.emplace_back(kernel, printers, index);
  }
  if (!printers.nest.has_bands()) return;
  for (std::size_t index = 0; index <= passes_.size(); ++index) {
    for (const Ref ref : needs(operands_of(index), true)) {
      if (kernel[ref].pass > 0) band_values_.insert(ref);
    }
  }
}

std::vector<Ref> RowLoops::operands_of(std::size_t index) const {
  const Pass pass = index < passes_.size() ? printers_.nest.passes[index] : Pass{.stores = stores_};
  std::vector<Ref> users = pass.instructions;
  users.insert(users.end(), pass.reductions.begin(), pass.reductions.end());
  if (index + 1 == passes_.size()) {
    std::ranges::copy(all_of(kernel_, Op::total), std::back_inserter(users));
  }

  std::vector<Ref> operands;
  for (const Store& store : pass.stores)
    operands.insert(operands.end(), {store.offset, store.value});
  for (const Ref user : users) {
    // A group's draw derives the keys of all its rows at once, so a single row does not need them.
    if (printers_.draws.is_for_group(user)) continue;
    std::ranges::copy(kernel_[user].operands, std::back_inserter(operands));
  }
  return operands;
}

std::vector<Ref> RowLoops::needs(const std::vector<Ref>& roots, bool in_band) const {
  std::vector<bool> needed(kernel_.instructions.size());
  for (const Ref root : roots) needed[root] = true;
  std::vector<Ref> refs;
  for (Ref ref = needed.size(); ref-- > 0;) {
    if (!needed[ref] || kernel_[ref].rate != Rate::row) continue;
    refs.push_back(ref);
    if (kernel_[ref].op == Op::reduce || (in_band && kernel_[ref].pass > 0)) continue;
    for (const Ref operand : kernel_[ref].operands) needed[operand] = true;
  }
  return {refs.rbegin(), refs.rend()};
}

std::vector<Slot> RowLoops::slots_of_band_value(const Scope& scope, Ref ref) const {
  const Scalar type = kernel_[ref].type == Scalar::boolean ? Scalar::u8 : kernel_[ref].type;
  return {{"name", scope.name(ref)},
          {"of_band", name_for(kernel_, ref, ".of_band")},
          {"type", type_name(type)},
          {"vector", type_name(type, printers_.nest.band_rows)}};
}

void RowLoops::allocate(const Scope& launch, Room& room) const {
  for (const PassLoops& pass : passes_) pass.allocate(launch, room);
  for (const Ref ref : band_values_) {
    launch.print("rows.ll#allocate_band_value", {}, slots_of_band_value(launch, ref));
  }
}

void RowLoops::print(const Scope& outer, const RowRange& rows) const {
  if (printers_.nest.has_bands()) return print_bands(outer, rows);
  print_one_by_one(outer, rows);
}

void RowLoops::print_one_by_one(const Scope& outer, const RowRange& rows) const {
  std::vector<Ref> operands;
  for (std::size_t index = 0; index <= passes_.size(); ++index) {
    std::ranges::copy(operands_of(index), std::back_inserter(operands));
  }
  const std::vector<Ref> values = needs(operands, false);

  Scope row = outer.of_rows(1, "");
  const auto passes = [&] {
    for (std::size_t index = 0; index < passes_.size(); ++index) {
      print_values(row, values, index);
      passes_[index].print(row);
    }
  };
  row.print("rows.ll#one_by_one",
            {{"begin", rows.begin},
             {"end", rows.end},
             {"place_in_group", [&] { place_in_group(row); }},
             {"row_ahead", [&] { printers_.prefetches.find_row_ahead(row); }},
             {"passes", passes},
             {"last_values", [&] { print_values(row, values, passes_.size()); }},
             {"row_stores", [&] { print_stores(row); }}});
}

void RowLoops::print_bands(const Scope& outer, const RowRange& rows) const {
  const std::vector<Ref> values = needs({band_values_.begin(), band_values_.end()}, false);
  Scope band = outer.of_rows(printers_.nest.band_rows, ".band");
  const auto passes = [&] {
    for (std::size_t index = 0; index < passes_.size(); ++index) {
      print_values(band, values, index);
      print_rows_of_band(band, index);
    }
  };
  band.print("rows.ll#bands", {{"begin", rows.begin},
                               {"end", rows.end},
                               {"passes", passes},
                               {"last_values", [&] { print_values(band, values, passes_.size()); }},
                               {"row_stores", [&] { print_rows_of_band(band, passes_.size()); }}});
}

void RowLoops::print_rows_of_band(const Scope& band, std::size_t index) const {
  const std::vector<Ref> operands = operands_of(index);
  if (operands.empty()) return;
  const PassLoops* pass = index < passes_.size() ? &passes_[index] : nullptr;
  Scope row = band.of_rows(1, pass ? pass->tag() : ".results");
  const auto row_values = [&] {
    for (const Ref ref : needs(operands, true)) {
      if (band_values_.contains(ref)) {
        const bool is_boolean = kernel_[ref].type == Scalar::boolean;
        row.print(is_boolean ? "rows.ll#take_boolean_from_band" : "rows.ll#take_from_band", {},
                  slots_of_band_value(row, ref));
      } else {
        print_instruction(row, ref);
      }
    }
  };
  const auto finish_reductions = [&] {
    if (pass) pass->finish_band(band);
  };
  row.print("rows.ll#rows_of_band",
            {{"place_in_group", [&] { place_in_group(row); }},
             {"row_ahead", [&] { printers_.prefetches.find_row_ahead(row); }},
             {"row_values", row_values},
             {"work", [&] { pass ? pass->print(row) : print_stores(row); }},
             {"finish_reductions", finish_reductions}});
}

void RowLoops::print_values(Scope& scope, const std::vector<Ref>& values, std::size_t index) const {
  for (const Ref ref : values) {
    if (kernel_[ref].pass != index) continue;
    print_instruction(scope, ref);
    if (!band_values_.contains(ref)) continue;
    const bool is_boolean = kernel_[ref].type == Scalar::boolean;
    scope.print(is_boolean ? "rows.ll#give_booleans_to_rows" : "rows.ll#give_to_rows", {},
                slots_of_band_value(scope, ref));
  }
}

void RowLoops::place_in_group(const Scope& row) const {
  if (printers_.need_groups()) row.print("rows.ll#place_in_group");
}

void RowLoops::print_stores(Scope& row) const {
  for (std::size_t index = 0; index < stores_.size(); ++index) {
    print_store(row, text("%row_store{}{}", index, row.tag()), stores_[index],
                row.value(stores_[index].value));
  }
}

}  // namespace dropjit::jit::cpu
