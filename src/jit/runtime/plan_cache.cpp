#include "jit/runtime/plan_cache.hpp"

#include <algorithm>
#include <mutex>

namespace dropjit::jit {
namespace {

constexpr std::size_t plans_kept_for_good = 4;
constexpr std::size_t max_pool_bytes = std::size_t{24} << 20;

template <class T>
std::size_t bytes_of(const std::vector<T>& items) {
  constexpr std::size_t allocator_overhead = 16;
  return items.capacity() * sizeof(T) + allocator_overhead;
}

}  // namespace

Executable::Executable(Plan planned, std::shared_ptr<const PackedGraph> traced, Fit its_fit,
                       std::int64_t calls_until_hot)
    : plan(std::move(planned)),
      graph(std::move(traced)),
      fit(its_fit),
      calls_until_hot_(calls_until_hot) {}

bool Executable::becomes_hot() {
  return fit == Fit::provisional &&
         calls_.fetch_add(1, std::memory_order_relaxed) + 1 == calls_until_hot_;
}

std::size_t Executable::bytes() const {
  std::size_t total = sizeof *this + graph->bytes() + bytes_of(kernels) + bytes_of(plan.steps) +
                      bytes_of(plan.results) + bytes_of(plan.captured) + bytes_of(plan.checks);
  for (const Step& step : plan.steps) total += bytes_of(step.words);
  return total;
}

// Freeing a plan may run the deleter of a captured tensor. So the functions below collect plans in
// `removed`, which is destroyed only after the lock is released.

PlanCache::~PlanCache() {
  Slots removed;
  const std::lock_guard lock(pool_.mutex_);
  while (!by_hash_.empty()) remove(by_hash_.begin()->second, removed);
}

void PlanCache::insert(const Signature& signature, std::shared_ptr<Executable> executable) {
  const std::span<const std::int64_t> numbers = signature.numbers();
  const std::size_t bytes = sizeof(Slot) + numbers.size_bytes() + executable->bytes();
  Slots added;
  added.push_back(
      {this, signature.hash(), {numbers.begin(), numbers.end()}, std::move(executable), 0});
  const auto slot = added.begin();

  Slots removed;
  const std::lock_guard lock(pool_.mutex_);
  if (const auto old = slot_of(signature)) remove(*old, removed);
  by_hash_.emplace(slot->hash, slot);
  if (kept_.size() < plans_kept_for_good) return kept_.splice(kept_.end(), added);

  while (!pool_.slots_.empty() && pool_.bytes_ + bytes > max_pool_bytes) {
    pool_.slots_.front().owner->remove(pool_.slots_.begin(), removed);
  }
  pool_.bytes_ += slot->bytes = bytes;
  pool_.slots_.splice(pool_.slots_.end(), added);
}

std::shared_ptr<Executable> PlanCache::find(const Signature& signature) {
  const std::lock_guard lock(pool_.mutex_);
  const auto slot = slot_of(signature);
  if (!slot) return nullptr;
  if ((*slot)->bytes > 0) pool_.slots_.splice(pool_.slots_.end(), pool_.slots_, *slot);
  return (*slot)->executable;
}

std::optional<PlanCache::Slots::iterator> PlanCache::slot_of(const Signature& signature) {
  const auto matches = [&](Slots::iterator slot) {
    return std::ranges::equal(slot->signature, signature.numbers());
  };
  if (latest_ && matches(*latest_)) return latest_;
  for (auto [match, end] = by_hash_.equal_range(signature.hash()); match != end; ++match) {
    if (matches(match->second)) return latest_ = match->second;
  }
  return std::nullopt;
}

void PlanCache::remove(Slots::iterator slot, Slots& removed) {
  auto entry = by_hash_.equal_range(slot->hash).first;
  while (&*entry->second != &*slot) ++entry;
  by_hash_.erase(entry);
  latest_.reset();
  pool_.bytes_ -= slot->bytes;
  removed.splice(removed.end(), slot->bytes > 0 ? pool_.slots_ : kept_, slot);
}

}  // namespace dropjit::jit
