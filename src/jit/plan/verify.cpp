#include "jit/plan/verify.hpp"

#include <algorithm>
#include <map>

#include "jit/graph/verify.hpp"
#include "jit/plan/in_place.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// A range of offsets, from the lowest to just past the highest.
struct Reach {
  std::int64_t begin = 0;
  std::int64_t end = 1;

  void extend(std::int64_t extent, std::int64_t stride) {
    (stride < 0 ? begin : end) += (extent - 1) * stride;
  }
};

/// The bytes that an access touches over `shape`, counted from its location's address.
Reach reach_of(const Access& access, const Shape& shape) {
  const Location& location = access.location;
  Reach reach{access.offset.start, access.offset.start + 1};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    reach.extend(shape[axis], access.offset.strides[axis]);
  }
  if (is_key(location.dtype)) reach.extend(2, location.strides.back());
  if (location.unfinished) reach.extend(location.unfinished->count, location.unfinished->stride);
  if (location.packed) return {reach.begin >> 3, (reach.end + 7) >> 3};
  const auto bytes = static_cast<std::int64_t>(size_of(location.dtype));
  return {reach.begin * bytes, reach.end * bytes};
}

Reach reach_of(DType dtype, const Shape& shape, const Strides& strides) {
  Reach reach;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) reach.extend(shape[axis], strides[axis]);
  const auto bytes = static_cast<std::int64_t>(size_of(dtype));
  return {reach.begin * bytes, reach.end * bytes};
}

Reach reach_of(const Tensor& tensor) {
  return reach_of(tensor.dtype(), tensor.shape(), tensor.strides());
}

/// How many distinct elements of its location `write` fills, over all the indices of `shape`.
std::int64_t elements_written(const Access& write, Shape shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (write.offset.strides[axis] == 0) shape[axis] = 1;
  }
  if (write.location.packed) shape[shape.size() - 1] = divide_up(shape.back(), 8);
  return element_count(shape);
}

class PlanVerifier {
 public:
  explicit PlanVerifier(const PlanDetails& details)
      : details_(details), writes_of_result_(details.plan.results.size()) {}

  void run() {
    require(details_.kernels.size() == details_.plan.steps.size(),
            "it needs a step for each kernel");
    for (const Temporary& temporary : details_.temporaries) {
      require(temporary.offset + temporary.bytes <= details_.plan.workspace_bytes,
              "a temporary lies outside the workspace");
    }
    for (std::size_t step = 0; step < details_.kernels.size(); ++step) verify_step(step);
    for (std::size_t index = 0; index < writes_of_result_.size(); ++index) {
      const std::int64_t wanted = elements_of(details_.staged.graph.outputs[index]);
      if (writes_of_result_[index] == wanted) continue;
      refuse(text("result {} has {} elements, but {} are written", index, wanted,
                  writes_of_result_[index]));
    }
    require(is_safe_in_place(details_.kernels, details_.request),
            "an argument is read after an output has overwritten it");
  }

 private:
  [[noreturn]] void refuse(std::string_view fault) const {
    fail<Error>("dropjit made an invalid plan for {}: {}", details_.plan.program, fault);
  }

  void require(bool holds, std::string_view otherwise) const {
    if (!holds) refuse(otherwise);
  }

  void require(bool holds, std::size_t step, const Access& access,
               std::string_view otherwise) const {
    if (holds) return;
    refuse(text("kernel {} {} {} {}", step + 1, access.writes() ? "writes" : "reads",
                name_of(details_, access.location.address), otherwise));
  }

  std::int64_t elements_of(NodeId id) const {
    return element_count(details_.staged.graph[id].type.shape);
  }

  void verify_step(std::size_t step) {
    const Geometry& geometry = details_.plan.steps[step].geometry;
    require(geometry.tiles >= 1 && std::ranges::min(geometry.threads) >= 1,
            "a kernel has no tile or no thread");
    require(geometry.scratch_bytes % 64 == 0, "a kernel's scratch is not a multiple of 64 bytes");

    // Tiles run in any order, so any write may come before any read. Writes are therefore noted
    // first, and the data that they overwrite counts as lost to this kernel's reads.
    const std::vector<Access>& accesses = accesses_of(details_.kernels[step]);
    for (const bool writes : {true, false}) {
      for (std::size_t index = 0; index < accesses.size(); ++index) {
        const Access& access = accesses[index];
        if (!access.touches_memory() || access.writes() != writes) continue;
        const Reach allowed = memory_at(access.location.address);
        const Shape shape = shape_of(details_.kernels[step], index);
        const Reach reach = reach_of(access, shape);
        require(allowed.begin <= reach.begin && reach.end <= allowed.end, step, access,
                "out of bounds");
        writes ? note_write(step, access, elements_written(access, shape))
               : note_read(step, access);
      }
    }
  }

  /// The shape of the indices that an access runs over.
  Shape shape_of(const PlannedKernel& kernel, std::size_t access) const {
    if (const auto* custom = std::get_if<CustomCall>(&kernel)) {
      return details_.staged.graph[custom->values[access]].type.shape;
    }
    const auto& fusion = std::get<Fusion>(kernel);
    Shape shape = fusion.domain.shape;
    if (fusion.accesses[access].kind == Access::Kind::partials) {
      shape[*fusion.domain.reduced] = divide_up(shape[*fusion.domain.reduced], fusion.domain.block);
    }
    return shape;
  }

  Reach memory_at(const Word& address) const {
    const PlanRequest& request = details_.request;
    switch (address.source) {
      case Word::Source::argument: return reach_of(*request.arguments[address.index].tensor());
      case Word::Source::captured: return reach_of(details_.plan.captured.at(address.index));
      case Word::Source::output: {
        if (!request.outputs.empty()) return reach_of(request.outputs[address.index]);
        const auto& [dtype, shape] = details_.plan.results.at(address.index);
        return reach_of(dtype, shape, row_major(shape));
      }
      case Word::Source::workspace: {
        const Temporary& temporary = details_.temporaries.at(address.index);
        require(address.value == temporary.offset, "an address is not that of its temporary");
        return {0, static_cast<std::int64_t>(temporary.bytes)};
      }
      case Word::Source::fixed:
      case Word::Source::by_value: break;
    }
    refuse("a kernel takes a number for an address");
  }

  void note_write(std::size_t step, const Access& access, std::int64_t elements) {
    const Word& address = access.location.address;
    if (address.source == Word::Source::output) {
      writes_of_result_[address.index] += elements;
      return;
    }
    require(address.source == Word::Source::workspace, step, access, "although it is read-only");
    const std::size_t end = address.value + details_.temporaries[address.index].bytes;
    if (const auto begun = held_.find(address.value);
        begun != held_.end() && begun->second.temporary == address.index) {
      elements += begun->second.elements;
      held_.erase(begun);
    }
    auto other = held_.lower_bound(end);
    while (other != held_.begin() && std::prev(other)->second.end > address.value) {
      require(std::prev(other)->second.step != step, step, access, "over another that it writes");
      other = held_.erase(std::prev(other));
    }
    held_[address.value] = {address.index, end, step, elements};
  }

  void note_read(std::size_t step, const Access& access) const {
    const Word& address = access.location.address;
    if (address.source != Word::Source::workspace) return;
    const auto found = held_.find(address.value);
    require(found != held_.end() && found->second.temporary == address.index &&
                found->second.step < step &&
                found->second.elements == elements_of(details_.temporaries[address.index].node),
            step, access, "when it does not hold its value");
  }

  /// A temporary that has been written, and not overwritten since.
  struct Held {
    std::size_t temporary;
    std::size_t end;
    std::size_t step;       ///< The last step that wrote to it.
    std::int64_t elements;  ///< How many of its elements have been written.
  };

  const PlanDetails& details_;
  std::vector<std::int64_t> writes_of_result_;  ///< The elements written to each result.
  std::map<std::size_t, Held> held_;            ///< Keyed by offset in the workspace.
};

}  // namespace

void verify(const PlanDetails& details) {
  verify(details.staged.graph);
  PlanVerifier(details).run();
}

}  // namespace dropjit::jit
