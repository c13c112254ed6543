#include "jit/plan/demand.hpp"

#include <algorithm>

#include "jit/graph/trace.hpp"
#include "jit/plan/index_map.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

class DemandFinder {
 public:
  DemandFinder(const Graph& graph, FoundHomes found)
      : graph_(graph), residences_(std::move(found.residences)), uses_(graph.size()) {
    memory_.homes = std::move(found.homes);
  }

  Demand run(std::span<const Tensor> outputs) {
    for (std::size_t index = 0; index < graph_.outputs.size(); ++index) {
      const NodeId id = graph_.outputs[index];
      const TensorType type = tensor_type(graph_[id].type);
      const Strides strides = outputs.empty() ? row_major(type.shape) : outputs[index].strides();
      uses_[id].destinations.push_back({{Word::Source::output, index}, type.dtype, strides});
    }
    for (NodeId id = graph_.size(); id-- > 0;) meet_demand(id);
    assign_addresses();
    std::ranges::reverse(jobs_);
    std::ranges::reverse(custom_jobs_);
    return {std::move(memory_), std::move(jobs_), std::move(custom_jobs_)};
  }

 private:
  /// How a node is used by the nodes after it, and by the graph's outputs.
  struct Uses {
    std::vector<Location> destinations;  ///< Where it must be written, besides its home.
    std::optional<int> last_read;        ///< The depth of the last kernel that uses its value.
  };

  std::optional<Location>& home(NodeId id) { return memory_.homes[id]; }
  bool is_empty(NodeId id) const { return element_count(graph_[id].type.shape) == 0; }

  /// Turns the uses of a node into jobs, and into uses of its operands.
  void meet_demand(NodeId id) {
    const Node& node = graph_[id];
    const auto& [destinations, last_read] = uses_[id];
    const Residence& residence = residences_[id];
    if (is_empty(id)) return;
    if (node.family() == Family::result && destinations.size() == 1 && !last_read) {
      return write_result(id, destinations[0]);
    }
    for (const Location& destination : destinations) write(id, destination);
    if (!last_read) return;

    if (!residence.owner) {
      read_operands(id, *last_read);
    } else if (*residence.owner != id) {
      read(*residence.owner, *last_read);
    } else if (residence.is_stored()) {
      add_temporary(id);
      fill_home(id);
    } else if (node.family() == Family::captured) {
      home(id)->address.index = memory_.captured.size();
      memory_.captured.push_back(*node.attributes.tensor);
    }
  }

  void fill_home(NodeId id) {
    if (graph_[id].family() == Family::result) return write_result(id, *home(id));
    if (graph_[id].family() == Family::cat) return write_parts(graph_[id], *home(id));
    write(id, *home(id));
  }

  void add_temporary(NodeId id) {
    home(id)->address.index = memory_.temporaries.size();
    const Shape copies = {home(id)->unfinished.value_or(Unfinished{}).count,
                          element_count(tensor_type(graph_[id].type).shape)};
    memory_.temporaries.push_back({.node = id,
                                   .reason = residences_[id].stored,
                                   .copies = copies[0],
                                   .bytes = byte_count(home(id)->dtype, copies),
                                   .first = residences_[id].depth,
                                   .last = *uses_[id].last_read});
  }

  void read(NodeId id, int depth) {
    uses_[id].last_read = std::max(uses_[id].last_read.value_or(depth), depth);
  }

  void read_operands(NodeId id, int depth) {
    for (const NodeId operand : graph_[id].operands) {
      if (!is_empty(operand)) read(operand, depth);
    }
  }

  /// Arranges for the node to be written to `destination`, straight from its operands if possible.
  void write(NodeId id, const Location& destination) {
    const Node& node = graph_[id];
    const Residence& residence = residences_[id];
    const int depth = residence.depth;
    const auto compute = [&](const Job& job) {
      add_job(job);
      read_operands(id, depth);
    };
    const auto pass_on = [&](const std::optional<Location>& inner) {
      if (inner) uses_[node.operands[0]].destinations.push_back(*inner);
      return inner.has_value();
    };
    switch (node.family()) {
      case Family::barrier: pass_on(destination); return;
      case Family::view:
        if (pass_on(unpermuted(destination, node))) return;
        break;
      case Family::reshape:
        if (pass_on(reshaped(destination, node.type.shape, graph_[node.operands[0]].type.shape)))
          return;
        break;
      case Family::cat:
        // A `cat` that goes to several places is copied to each, and not written part by part.
        // Otherwise, if a list grows by repeated `cat`, each part would be written separately into
        // every later list.
        if (uses_[id].destinations.size() > 1 || (home(id) && uses_[id].last_read)) break;
        return write_parts(node, destination);
      case Family::reduce:
        if (!residence.is_stored() ||
            home(id)->unfinished.has_value() != destination.unfinished.has_value())
          break;
        return compute({node.operands[0], destination, depth, false, id});
      case Family::pack:
        if (!is_dense_along_last(destination, node.type.shape)) break;
        return compute({node.operands[0], as_bits(destination), depth});
      case Family::input:
        if (destination.address.source != Word::Source::workspace) break;
        [[fallthrough]];
      case Family::pointwise:
        if (!residence.is_stored()) break;
        return compute({id, destination, depth, true});
      case Family::constant:
      case Family::parameter:
      case Family::captured:
      case Family::iota:
      case Family::unpack:
      case Family::joint:
      case Family::result: break;
    }
    // The job gets the value as any user would: from its home, or else by computing it.
    add_job({id, destination, residence.readable_at()});
    read(id, residence.readable_at());
  }

  void write_parts(const Node& cat, const Location& destination) {
    const std::vector<std::int64_t> starts = part_starts(graph_, cat);
    for (std::size_t which = 0; which < starts.size(); ++which) {
      uses_[cat.operands[which]].destinations.push_back(
          advanced(destination, axis_of(cat), starts[which]));
    }
  }

  /// A custom kernel runs once, and writes each result to one place.
  void write_result(NodeId id, const Location& destination) {
    const NodeId joint = graph_[id].operands[0];
    const int depth = residences_[joint].depth;
    if (custom_jobs_.empty() || custom_jobs_.back().node != joint) {
      custom_jobs_.push_back({joint, depth});
      custom_jobs_.back().results.resize(graph_.result_count(joint));
      read(joint, depth);
    }
    custom_jobs_.back().results[id - joint - 1] = destination;
    note_write(destination, depth);
  }

  /// Adds a copy of `job` for each window between the node's seams.
  void add_job(Job job) {
    const bool is_computed = job.recompute || !home(job.node);
    const Seams& seams = is_computed ? residences_[job.node].seams : Seams();
    const std::vector<Window> windows = seams.windows(graph_[job.node].type.shape);
    // Backwards, since `run` reverses the jobs at the end.
    for (std::size_t which = windows.size(); which-- > 0;) {
      job.window = windows[which];
      jobs_.push_back(job);
    }
    note_write(job.destination, job.depth);
  }

  /// Extends a temporary's lifetime back to this write. A stored view's operand may be written
  /// straight to the view's home, at a lower depth than the view's own.
  void note_write(const Location& destination, int depth) {
    if (destination.address.source != Word::Source::workspace) return;
    int& first = memory_.temporaries[destination.address.index].first;
    first = std::min(first, depth);
  }

  /// Packs the workspace, and gives each workspace address its offset. Before this, such an address
  /// holds only the index of its temporary, and a home that shares its owner's memory has no
  /// address of its own.
  void assign_addresses() {
    memory_.workspace_bytes = pack_workspace(memory_.temporaries);
    const auto assign = [&](Word& address) {
      if (address.source != Word::Source::workspace) return;
      address.value = memory_.temporaries[address.index].offset;
    };
    for (Job& job : jobs_) assign(job.destination.address);
    for (CustomJob& job : custom_jobs_) {
      for (std::optional<Location>& result : job.results) {
        if (result) assign(result->address);
      }
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!residences_[id].owner || !uses_[id].last_read) continue;
      home(id)->address = home(*residences_[id].owner)->address;
      assign(home(id)->address);
    }
  }

  const Graph& graph_;
  std::vector<Residence> residences_;
  std::vector<Uses> uses_;
  Memory memory_;
  std::vector<Job> jobs_;
  std::vector<CustomJob> custom_jobs_;
};

}  // namespace

Demand find_demand(const Graph& graph, const PlanRequest& request, FoundHomes found) {
  return DemandFinder(graph, std::move(found)).run(request.outputs);
}

}  // namespace dropjit::jit
