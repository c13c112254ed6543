#include "jit/tensor/overlap.hpp"

#include <cstdlib>
#include <numeric>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

/// Decides whether a sum of terms, each a step times a bounded count, can equal a target. Two views
/// share a byte if and only if such an equation in their strides has a solution.
class Equation {
 public:
  /// Adds `step * n`, for any `n` from 0 to `most`.
  void add(std::int64_t step, std::int64_t most) {
    if (step == 0 || most == 0) return;
    if (step < 0) lowest_ += step * most;
    // Terms stay sorted, largest step first, and equal steps are one term.
    const Term term{std::abs(step), most};
    Term* const end = terms_.data() + count_;
    Term* const place =
        std::find_if(terms_.data(), end, [&](const Term& t) { return t.step <= term.step; });
    if (place != end && place->step == term.step) {
      place->most += most;
    } else {
      std::move_backward(place, end, end + 1);
      *place = term;
      ++count_;
    }
  }

  /// True if there is a solution, or if the search gave up.
  bool may_reach(std::int64_t target) { return search(0, target - lowest_); }

 private:
  struct Term {
    std::int64_t step;
    std::int64_t most;
  };

  bool search(std::size_t first, std::int64_t target) {
    if (first == count_) return target == 0;
    const Term term = terms_[first];
    std::int64_t rest = 0;
    std::int64_t divisor = term.step;
    for (std::size_t later = first + 1; later < count_; ++later) {
      rest += terms_[later].step * terms_[later].most;
      divisor = std::gcd(divisor, terms_[later].step);
    }
    if (target < 0 || target % divisor != 0) return false;
    const std::int64_t least = target > rest ? divide_up(target - rest, term.step) : 0;
    for (std::int64_t n = std::min(term.most, target / term.step); n >= least; --n) {
      if (--budget_ < 0 || search(first + 1, target - n * term.step)) return true;
    }
    return false;
  }

  std::array<Term, 2 * (max_rank + 2)> terms_{};
  std::size_t count_ = 0;
  std::int64_t lowest_ = 0;
  std::int64_t budget_ = 1'000'000;
};

std::int64_t element_size(const Tensor& tensor) {
  return static_cast<std::int64_t>(size_of(tensor.dtype()));
}

/// The address of a tensor's lowest byte, and the address just past its highest.
std::pair<std::intptr_t, std::intptr_t> bounds(const Tensor& tensor) {
  const std::int64_t size = element_size(tensor);
  auto low = reinterpret_cast<std::intptr_t>(tensor.data());
  auto high = low + size;
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    const std::int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis] * size;
    (reach < 0 ? low : high) += reach;
  }
  return {low, high};
}

bool same_elements(const Tensor& a, const Tensor& b) {
  if (a.data() != b.data() || a.shape() != b.shape() || element_size(a) != element_size(b)) {
    return false;
  }
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

/// Adds terms whose sum can be the offset of any byte of `tensor`, times `sign`.
void add_bytes(Equation& equation, const Tensor& tensor, std::int64_t sign) {
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape()[axis] == 1) continue;
    equation.add(sign * tensor.strides()[axis] * element_size(tensor), tensor.shape()[axis] - 1);
  }
  equation.add(sign, element_size(tensor) - 1);
}

}  // namespace

Overlap overlap(const Tensor& a, const Tensor& b) {
  if (a.size() == 0 || b.size() == 0 || a.device() != b.device()) return Overlap::none;
  const auto [a_low, a_high] = bounds(a);
  const auto [b_low, b_high] = bounds(b);
  if (a_high <= b_low || b_high <= a_low) return Overlap::none;
  if (same_elements(a, b)) return Overlap::same;

  Equation equation;
  add_bytes(equation, a, 1);
  add_bytes(equation, b, -1);
  const auto distance =
      reinterpret_cast<std::intptr_t>(b.data()) - reinterpret_cast<std::intptr_t>(a.data());
  return equation.may_reach(distance) ? Overlap::partial : Overlap::none;
}

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.size() == 0) return false;
  // Two indices collide if their difference has offset 0. Try each axis as the first in which they
  // differ: there the difference is at least 1, and along later axes it has either sign.
  for (std::size_t first = 0; first < tensor.rank(); ++first) {
    if (tensor.shape()[first] == 1) continue;
    Equation equation;
    equation.add(tensor.strides()[first], tensor.shape()[first] - 2);
    std::int64_t target = -tensor.strides()[first];
    for (std::size_t axis = first + 1; axis < tensor.rank(); ++axis) {
      const std::int64_t most = tensor.shape()[axis] - 1;
      if (most > 0 && tensor.strides()[axis] == 0) return true;
      equation.add(tensor.strides()[axis], 2 * most);
      target += tensor.strides()[axis] * most;
    }
    if (equation.may_reach(target)) return true;
  }
  return false;
}

}  // namespace dropjit::jit
