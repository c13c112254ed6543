#include "jit/runtime/plan_cache.hpp"

#include <algorithm>

namespace dropjit::jit {
namespace {

constexpr std::size_t max_plans = 1024;

// A function is specialised to this many layouts, or to fewer if they take this many kernels.
constexpr std::size_t specialized_layouts = 4;
constexpr std::size_t specialized_kernels = 6;

// A layout is hot after this many calls, or after this many elements if that comes first.
constexpr std::int64_t hot_calls = 1000;
constexpr std::int64_t hot_elements = std::int64_t{1} << 30;
constexpr std::int64_t fewest_hot_calls = 8;

std::int64_t calls_until_hot(const Plan& plan) {
  std::int64_t elements = 1;
  for (const Step& step : plan.steps) {
    elements = std::max(elements, step.space.batch * step.space.rows * step.space.columns);
  }
  return std::clamp(hot_elements / elements, fewest_hot_calls, hot_calls);
}

/// What a call's budget is kept under, and what counts against that budget.
struct Classification {
  std::vector<std::int64_t> kind;
  std::vector<std::int64_t> layout;
};

Classification classify(const Request& request, Device device) {
  std::vector<std::int64_t> kind = {static_cast<std::int64_t>(device.kind)};
  std::vector<std::int64_t> layout(request.settings.begin(), request.settings.end());
  for (const Argument& argument : request.arguments) {
    const Tensor* tensor = argument.tensor();
    kind.push_back(static_cast<std::int64_t>(argument.dtype()));
    kind.push_back(tensor != nullptr ? static_cast<std::int64_t>(tensor->rank()) : -1);
    if (tensor == nullptr) continue;
    layout.insert(layout.end(), tensor->shape().begin(), tensor->shape().end());
    layout.insert(layout.end(), tensor->strides().begin(), tensor->strides().end());
  }
  return {std::move(kind), std::move(layout)};
}

}  // namespace

Executable::Executable(std::shared_ptr<const Plan> planned, std::shared_ptr<const Graph> traced)
    : plan(std::move(planned)),
      provisional(std::move(traced)),
      calls_until_hot_(calls_until_hot(*plan)) {}

bool Executable::becomes_hot() {
  return provisional && calls_.fetch_add(1, std::memory_order_relaxed) + 1 == calls_until_hot_;
}

PlanCache::Slot* PlanCache::slot_of(const Signature& signature) {
  const auto matches = [&](const Slot& slot) {
    return std::ranges::equal(slot.signature, signature.numbers());
  };
  if (latest_ != nullptr && matches(*latest_)) return latest_;
  for (auto [match, end] = slots_.equal_range(signature.hash()); match != end; ++match) {
    if (matches(match->second)) return latest_ = &match->second;
  }
  return nullptr;
}

std::shared_ptr<Executable> PlanCache::find(const Signature& signature) {
  const std::lock_guard lock(mutex_);
  Slot* slot = slot_of(signature);
  if (slot == nullptr) return nullptr;
  slot->last_use = ++clock_;
  return slot->executable;
}

void PlanCache::insert(const Signature& signature, std::shared_ptr<Executable> executable) {
  // Freeing a plan may run the deleter of a captured tensor, so it waits until the lock is
  // released.
  std::shared_ptr<Executable> dropped;
  const std::lock_guard lock(mutex_);
  if (Slot* slot = slot_of(signature)) {
    dropped = std::exchange(slot->executable, std::move(executable));
    return;
  }
  if (slots_.size() == max_plans) {
    const auto oldest =
        std::ranges::min_element(slots_, {}, [](const auto& item) { return item.second.last_use; });
    dropped = std::move(oldest->second.executable);
    slots_.erase(oldest);
    latest_ = nullptr;
  }
  const std::span<const std::int64_t> numbers = signature.numbers();
  slots_.emplace(signature.hash(),
                 Slot{{numbers.begin(), numbers.end()}, std::move(executable), ++clock_});
}

bool PlanCache::may_specialize(const Request& request, Device device) {
  const auto [kind, layout] = classify(request, device);
  const std::lock_guard lock(mutex_);
  const Budget& budget = budgets_[kind];
  // One more layout is likely to take as many kernels as each before it.
  const std::size_t layouts = budget.layouts.size();
  return budget.layouts.contains(layout) ||
         (layouts < specialized_layouts &&
          budget.kernels * (layouts + 1) <= specialized_kernels * layouts);
}

void PlanCache::count_specialized(const Request& request, Device device, std::size_t kernels) {
  if (kernels == 0) return;
  auto [kind, layout] = classify(request, device);
  const std::lock_guard lock(mutex_);
  Budget& budget = budgets_[kind];
  if (budget.layouts.insert(std::move(layout)).second) budget.kernels += kernels;
}

}  // namespace dropjit::jit
