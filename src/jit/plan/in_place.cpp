#include "jit/plan/in_place.hpp"

#include <algorithm>

#include "jit/tensor/dtypes.hpp"

namespace dropjit::jit {
namespace {

/// Whether `read` and `write` touch the same element at each of the kernel's indices.
bool is_in_step(const Access& read, const Access& write) {
  return write.kind == Access::Kind::store && write.offset == read.offset &&
         write.location.packed == read.location.packed &&
         is_key(write.location.dtype) == is_key(read.location.dtype);
}

}  // namespace

bool is_safe_in_place(std::span<const PlannedKernel> kernels, const PlanRequest& request) {
  if (request.outputs.empty()) return true;
  std::vector<bool> written(request.outputs.size());
  for (const PlannedKernel& kernel : kernels) {
    std::vector<std::vector<const Access*>> writes(written.size());
    for (const Access& access : accesses_of(kernel)) {
      const Word& address = access.location.address;
      if (address.source == Word::Source::output) writes[address.index].push_back(&access);
    }
    for (const Access& read : accesses_of(kernel)) {
      const Word& address = read.location.address;
      if (address.source != Word::Source::argument) continue;
      const std::optional<std::size_t> output = request.overwritten_by[address.index];
      if (!output) continue;
      if (written[*output]) return false;
      // Writes never overlap, so a read that is in step with one write touches no other write.
      const auto follows = [&](const Access* write) { return is_in_step(read, *write); };
      if (!writes[*output].empty() && std::ranges::none_of(writes[*output], follows)) return false;
    }
    for (std::size_t index = 0; index < writes.size(); ++index) {
      if (!writes[index].empty()) written[index] = true;
    }
  }
  return true;
}

}  // namespace dropjit::jit
