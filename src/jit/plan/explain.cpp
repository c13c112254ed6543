#include "jit/plan/explain.hpp"

#include <algorithm>
#include <set>

#include "jit/graph/trace.hpp"
#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The name of a node's operation, as close as possible to the name that the user called.
std::string operation_name(const Node& node) {
  const std::string_view name = node.primitive->name;
  if (!node.primitive->draws || node.family() == Family::joint) return std::string(name);
  return text("the {} of {}", node.type.dtype == DType::boolean ? "mask" : "noise",
              node.attributes.label);
}

std::string type_name(const Type& type) {
  if (!is_key(type.dtype)) return spelled_out(type);
  return type.shape.empty() ? "key" : text("keys {}", type.shape);
}

/// Items under one label, a line each.
std::string listed(std::string_view label, const std::vector<std::string>& items) {
  std::string lines;
  for (const std::string& item : items)
    lines += text("  {:<9} {}\n", lines.empty() ? label : "", item);
  return lines;
}

class Explainer {
 public:
  explicit Explainer(const PlanDetails& details)
      : details_(details), graph_(details.staged.graph) {}

  std::string run() const {
    const std::size_t count = details_.kernels.size();
    std::string lines =
        text("{} runs {} kernel{}", one_line(details_.plan.program), count, count == 1 ? "" : "s");
    if (const std::size_t bytes = details_.plan.workspace_bytes; bytes > 0) {
      lines += text(", with {} bytes of workspace", bytes);
    }
    lines += ".\n";
    for (std::size_t step = 0; step < count; ++step) lines += "\n" + explain_kernel(step);
    return lines;
  }

 private:
  /// The memory and the by-value arguments that a kernel uses. The set lists each once, in order.
  using Places = std::set<std::pair<Word::Source, std::size_t>>;

  std::string explain_kernel(std::size_t step) const {
    const PlannedKernel& kernel = details_.kernels[step];
    Places reads;
    Places writes;
    for (const Access& access : accesses_of(kernel)) {
      const Word& address = access.location.address;
      if (access.touches_memory())
        (access.writes() ? writes : reads).emplace(address.source, address.index);
    }

    std::string lines = text("kernel {}", step + 1);
    std::string work;
    std::vector<std::string> reasons;
    if (const auto* fusion = std::get_if<Fusion>(&kernel)) {
      lines += text(", over {}\n", fusion->domain.shape);
      work = work_of(*fusion);
      add_by_value(*fusion, reads);
      if (!fusion->apart.empty()) {
        reasons.push_back(text("it is not part of kernel {} because {}", step, fusion->apart));
      }
    } else {
      lines += ", a custom one\n";
      work = operation_name(graph_[std::get<CustomCall>(kernel).node]);
    }
    for (const auto& [source, index] : writes) {
      if (source == Word::Source::workspace) reasons.push_back(why_stored(index));
    }
    return lines + listed("reads", describe(reads)) + listed("computes", {work}) +
           listed("writes", describe(writes)) + listed("unfused", reasons);
  }

  void add_by_value(const Fusion& fusion, Places& reads) const {
    for (const FusedNode& fused : fusion.nodes) {
      if (fused.access || graph_[fused.node].family() != Family::input) continue;
      reads.emplace(Word::Source::argument, graph_.input_index(fused.node));
    }
  }

  /// Lists each operation of the kernel once. Arithmetic on host scalars alone, such as computing
  /// the scale from `p`, is left out unless the kernel does nothing else.
  std::string work_of(const Fusion& fusion) const {
    std::vector<std::string> names;
    std::vector<std::string> of_scalars;
    const auto add = [](std::vector<std::string>& list, std::string name) {
      if (std::ranges::count(list, name) == 0) list.push_back(std::move(name));
    };
    std::vector<bool> is_scalar;
    for (const FusedNode& fused : fusion.nodes) {
      const Node& node = graph_[fused.node];
      const bool is_computed = !fused.operands.empty();
      is_scalar.push_back(is_computed ? std::ranges::all_of(fused.operands,
                                                            [&](std::size_t each) -> bool {
                                                              return is_scalar[each];
                                                            })
                                      : node.type.weak && !fused.access);
      if (is_computed) add(is_scalar.back() ? of_scalars : names, operation_name(node));
      if (!fused.access) continue;
      const Location& location = fusion.accesses[*fused.access].location;
      if (location.packed) add(names, "unpack_mask");
      if (location.unfinished)
        add(names, text("the rest of {}", origin_of(location.address.index)));
    }
    for (const FusedStore& store : fusion.stores) {
      if (store.reduction != nullptr) add(names, std::string(store.reduction->name));
      if (fusion.accesses[store.access].location.packed) add(names, "pack_mask");
    }
    if (!names.empty()) return join(names);
    return of_scalars.empty() ? "a copy" : join(of_scalars);
  }

  std::vector<std::string> describe(const Places& places) const {
    std::vector<std::string> items;
    for (const auto& [source, index] : places) {
      items.push_back(
          text("{}: {}", name_of(details_, {source, index}), contents_of(source, index)));
    }
    return items;
  }

  std::string contents_of(Word::Source source, std::size_t index) const {
    if (source == Word::Source::captured)
      return type_name(traced_type(details_.plan.captured[index]));
    if (source == Word::Source::argument) return type_name(graph_[graph_.inputs[index]].type);
    if (source == Word::Source::output) {
      const Type& type = graph_[graph_.outputs[index]].type;
      return type_name({type.dtype, type.shape});
    }
    const Temporary& temporary = details_.temporaries[index];
    const Type& type = graph_[temporary.node].type;
    const std::string name =
        type_name({is_half(type.dtype) ? DType::float32 : type.dtype, type.shape});
    return temporary.copies > 1 ? text("{} partial results of {}", temporary.copies, name) : name;
  }

  /// Names the operation or argument that a temporary's value comes from, looking through views,
  /// reshapes and barriers, and from a result to its joint node.
  std::string origin_of(std::size_t temporary) const {
    NodeId id = details_.temporaries[temporary].node;
    while (rearranges(graph_[id]) || graph_[id].family() == Family::barrier ||
           graph_[id].family() == Family::result) {
      id = graph_[id].operands[0];
    }
    if (graph_[id].family() == Family::input) return text("argument {}", graph_.input_index(id));
    return operation_name(graph_[id]);
  }

  std::string why_stored(std::size_t index) const {
    return text("{}, from {}, is stored because {}",
                name_of(details_, {Word::Source::workspace, index}), origin_of(index),
                details_.temporaries[index].reason);
  }

  const PlanDetails& details_;
  const Graph& graph_;
};

}  // namespace

std::string explain(const PlanDetails& details) { return Explainer(details).run(); }

}  // namespace dropjit::jit
