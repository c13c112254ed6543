#include "jit/cpu/totals.hpp"

#include <algorithm>
#include <bit>

#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

std::int64_t total_columns(std::size_t totals) {
  // At 16 accumulators of 4 bytes for each column, these take 64 KiB.
  constexpr std::int64_t columns_on_stack = 1024;
  return columns_on_stack / static_cast<std::int64_t>(std::bit_ceil(totals));
}

Totals::Totals(const Kernel& kernel, int lanes)
    : kernel_(kernel), lanes_(lanes), finishing_(total_pass(kernel)) {
  if (!kernel.tile_is_accumulator) totals_ = all_of(kernel, Op::total);
  if (totals_.empty()) return;
  const bool has_whole_rows = kernel.reduced == Reduced::columns;
  if (kernel.tile) {
    width_ = kernel.tile->columns;
    accumulators_ = std::min(accumulators_, kernel.tile->rows);
  } else {
    width_ = has_whole_rows ? kernel.widest : total_columns(totals_.size());
  }
}

std::int64_t Totals::bytes_of(Ref total) const {
  return accumulators_ * width_ * bit_width(kernel_[total].type) / 8;
}

std::vector<Slot> Totals::slots_of(const Scope& scope, Ref total) const {
  std::vector<Slot> slots = combine_slots(kernel_[total], scope.lanes());
  slots.insert(slots.end(), {{"name", scope.name(total)},
                             {"accumulators", name_for(kernel_, total, ".accumulators")},
                             {"width", width_}});
  return slots;
}

void Totals::allocate(const Scope& launch, Room& room) const {
  for (const Ref total : totals_) {
    room.allocate(launch, name_for(kernel_, total, ".accumulators"), bytes_of(total));
  }
}

void Totals::clear(const Scope& tile) const {
  if (kernel_.tile_is_accumulator) {
    return for_columns(tile, "clear", "Set the totals to their identities.",
                       [&](Scope& vector) { clear_outputs(vector); });
  }
  if (totals_.empty()) return;
  Scope vector = tile.of_columns(lanes_, ".clear");
  const auto each = [&] {
    for (const Ref total : totals_) {
      vector.print("totals.ll#clear_one",
                   {{"identities", vector.value(kernel_[total].operands[1])}},
                   slots_of(vector, total));
    }
  };
  vector.print("totals.ll#clear", {{"elements", accumulators_ * width_}, {"totals", each}});
}

void Totals::accumulate(Scope& vector) const {
  if (kernel_.tile_is_accumulator) return accumulate_in_outputs(vector);
  if (totals_.empty()) return;
  const auto each = [&] {
    for (const Ref total : totals_) {
      vector.print("totals.ll#accumulate_one",
                   {{"terms", vector.value(kernel_[total].operands[0])}}, slots_of(vector, total));
    }
  };
  vector.print(
      "totals.ll#accumulate",
      {{"last_accumulator", accumulators_per_block - 1}, {"width", width_}, {"totals", each}});
}

void Totals::finish(const Scope& tile,
                    const std::function<void(Scope&, const Pass&)>& print_pass) const {
  if (kernel_.tile_is_accumulator || finishing_.stores.empty()) return;
  for_columns(tile, "finish", "Finish the totals.",
              [&](Scope& vector) { print_pass(vector, finishing_); });
}

void Totals::finish_one(const Scope& vector, Ref total) const {
  const std::string name = vector.name(total);
  const std::vector<Slot> slots = slots_of(vector, total);
  std::vector<std::string> left;
  const auto load = [&] {
    for (std::int64_t index = 0; index < accumulators_; ++index) {
      vector.print("totals.ll#load_accumulator", {{"index", index}}, slots);
      left.push_back(text("{}.accumulator{}", name, index));
    }
  };
  const auto halvings = [&] {
    for (std::size_t half = accumulators_per_block / 2; half > 0; half /= 2) {
      for (std::size_t index = 0; index < half && index + half < left.size(); ++index) {
        const std::string result = half == 1 ? name : text("{}.half{}.{}", name, half, index);
        print_combine(vector, slots, result, left[index], left[index + half]);
        left[index] = result;
      }
    }
  };
  vector.print("totals.ll#finish_one",
               {{"name", name}, {"load_accumulators", load}, {"halvings", halvings}});
}

void Totals::for_columns(const Scope& tile, const std::string& name, const std::string& purpose,
                         const std::function<void(Scope&)>& work) const {
  Scope vector = tile.of_columns(lanes_, "." + name, {"%" + name, text("%{}.active", name)});
  vector.print("totals.ll#columns", {{"purpose", purpose}, {"work", [&] { work(vector); }}});
}

void Totals::clear_outputs(Scope& vector) const {
  for (std::size_t index = 0; index < finishing_.stores.size(); ++index) {
    const Store& store = finishing_.stores[index];
    print_store(vector, text("%clear{}", index), store,
                vector.value(kernel_[store.value].operands[1]));
  }
}

void Totals::accumulate_in_outputs(Scope& vector) const {
  for (std::size_t index = 0; index < finishing_.stores.size(); ++index) {
    const Store& store = finishing_.stores[index];
    const std::string name = text("%total{}{}", index, vector.tag());
    const std::string terms = vector.value(kernel_[store.value].operands[0]);
    print_load(vector, name + ".before", kernel_.buffers[store.buffer], store.offset);
    print_combine(vector, slots_of(vector, store.value), name + ".after", name + ".before", terms);
    print_store(vector, name, store, name + ".after");
  }
}

}  // namespace dropjit::jit::cpu
