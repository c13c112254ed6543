#include "jit/plan/schedule.hpp"

#include <algorithm>

#include "jit/graph/trace.hpp"
#include "jit/plan/cuts.hpp"
#include "jit/plan/index_map.hpp"
#include "jit/plan/workspace.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

/// A value that has been carried past this many launches is stored. Otherwise each layer of a deep
/// program would recompute all the layers before it.
constexpr int max_carries = 3;

Location locate(Word::Source source, std::size_t index, const Tensor& tensor) {
  return {{source, index}, tensor.dtype(), tensor.strides()};
}

/// The same memory under another shape, if strides can say so.
std::optional<Location> reshaped(Location location, const Shape& from, const Shape& to) {
  const std::optional<Strides> strides = restride(from, location.strides, to);
  if (!strides) return std::nullopt;
  const bool of_keys = is_key(location.dtype);
  location.strides = of_keys ? inserted(*strides, to.size(), location.strides.back()) : *strides;
  return location;
}

/// Where a permutation's operand must be written for the permutation to appear at `location`.
std::optional<Location> unpermuted(const Location& location, const IndexMap& map) {
  if (!std::ranges::is_permutation(map.axis, counting(map.start.size()))) return std::nullopt;
  Location result = location;
  for (std::size_t axis = 0; axis < map.axis.size(); ++axis) {
    result.strides[static_cast<std::size_t>(map.axis[axis])] = location.strides[axis];
  }
  return result;
}

bool is_dense_along_last(const Location& location, const Shape& shape) {
  return shape.empty() || shape.back() == 1 || location.strides[shape.size() - 1] == 1;
}

/// Bytes seen as bits.
Location as_bits(Location location) {
  for (std::int64_t& stride : location.strides) stride *= 8;
  location.strides[location.strides.size() - 1] = 1;
  location.dtype = DType::boolean;
  location.packed = true;
  return location;
}

class Scheduler {
 public:
  /// The nodes that are `cut` get a home, whether or not they need one otherwise.
  Scheduler(const StagedGraph& staged, const PlanRequest& request, const Printer& printer,
            const std::vector<bool>& cut)
      : staged_(staged),
        graph_(staged.graph),
        request_(request),
        printer_(printer),
        cut_(cut),
        states_(graph_.size()) {
    schedule_.homes.resize(graph_.size());
  }

  /// The schedule with no groups yet, and the jobs to make them of.
  std::pair<Schedule, std::vector<Job>> run(bool protect_inputs) {
    for (std::size_t index = 0; index < graph_.inputs.size(); ++index) {
      place_argument(index, protect_inputs);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) find_home(id);
    for (std::size_t index = 0; index < graph_.outputs.size(); ++index) place_output(index);
    for (NodeId id = graph_.size(); id-- > 0;) meet_demand(id);
    assign_addresses();
    std::ranges::reverse(jobs_);
    return {std::move(schedule_), std::move(jobs_)};
  }

 private:
  struct State {
    std::optional<NodeId> owner;  ///< The node whose memory this one's home is in.
    bool written = false;         ///< Its home is workspace that a kernel must fill.
    int level = 0;                ///< How many kernels must run before it can be computed.
    int carries = 0;  ///< How often the level rises along the work that recomputing it repeats.
    std::optional<int> last_read;  ///< The level of the last kernel that uses its value.
    std::vector<Location> destinations;

    int readable_at() const { return written ? level + 1 : level; }
  };

  std::optional<Location>& home(NodeId id) { return schedule_.homes[id]; }

  void give_home(NodeId id, const Location& location, NodeId owner) {
    home(id) = location;
    states_[id].owner = owner;
  }

  void keep_in_workspace(NodeId id) {
    const Type& type = graph_[id].type;
    const DType dtype = is_half(type.dtype) ? DType::float32 : type.dtype;
    give_home(id, {{Word::Source::workspace}, dtype, row_major(tensor_type(type).shape)}, id);
    states_[id].written = true;

    const Node& node = graph_[id];
    if (node.family() != Family::reduce || form_of(node) != Form::beside_rows) return;
    const auto axis = static_cast<std::size_t>(node.attributes.dims[0]);
    const Shape& terms = graph_[node.operands[0]].type.shape;
    const std::size_t row = staged_.rows[node.operands[0]].axis.value_or(terms.size() - 1);
    if (printer_.keeps_accumulators(terms[axis], terms[row])) return;
    home(id)->unfinished = {printer_.accumulators().used_by(terms[axis]), element_count(type.shape),
                            node.primitive->combine};
  }

  void place_argument(std::size_t index, bool protect_inputs) {
    const Tensor* tensor = request_.arguments[index].tensor();
    if (tensor == nullptr) return;
    const NodeId id = graph_.inputs[index];
    give_home(id, locate(Word::Source::argument, index, *tensor), id);

    if (protect_inputs && request_.overwritten_by[index]) {
      keep_in_workspace(id);
      states_[id].level = -1;  // Its copy comes before every other kernel.
    }
  }

  /// Forward: which nodes have a home, and how early each can be computed.
  void find_home(NodeId id) {
    const Node& node = graph_[id];
    for (const NodeId operand : node.operands) {
      states_[id].level = std::max(states_[id].level, states_[operand].readable_at());
    }
    for (const NodeId operand : node.operands) {
      if (home(operand) || graph_[operand].operands.empty()) continue;
      const int carried = states_[operand].level < states_[id].level ? 1 : 0;
      states_[id].carries = std::max(states_[id].carries, states_[operand].carries + carried);
    }
    if (node.family() == Family::captured) {
      give_home(id, locate(Word::Source::captured, 0, *node.attributes.tensor), id);
    } else if (const std::optional<Location> view = view_of_operand(node)) {
      give_home(id, *view, *states_[node.operands[0]].owner);
    } else if (needs_memory(id)) {
      keep_in_workspace(id);
    }
  }

  /// The node as another look at its operand's home, if it can be.
  std::optional<Location> view_of_operand(const Node& node) {
    if (node.operands.empty() || !home(node.operands[0])) return std::nullopt;
    const Location& location = *home(node.operands[0]);
    const Shape& shape = graph_[node.operands[0]].type.shape;
    switch (node.family()) {
      case Family::reshape: return reshaped(location, shape, node.type.shape);
      case Family::unpack: return as_bits(location);
      case Family::barrier:
        if (is_dense_along_last(location, shape) && !location.unfinished) return location;
        return std::nullopt;
      default: return std::nullopt;
    }
  }

  bool needs_memory(NodeId id) const {
    const Node& node = graph_[id];
    switch (node.family()) {
      case Family::reduce: return form_of(node) != Form::row;
      case Family::pack:
      case Family::barrier: return true;
      case Family::reshape:
        return !operand_map(graph_, node) ||
               (staged_.rows[node.operands[0]].any() && !staged_.rows[id].any());
      case Family::pointwise:
        return !request_.fuse || cut_[id] || states_[id].carries > max_carries;
      default: return false;
    }
  }

  void place_output(std::size_t index) {
    const NodeId id = graph_.outputs[index];
    const TensorType type = tensor_type(graph_[id].type);
    const Strides strides =
        request_.outputs.empty() ? row_major(type.shape) : request_.outputs[index].strides();
    states_[id].destinations.push_back({{Word::Source::output, index}, type.dtype, strides});
  }

  /// Backward: turns what later nodes ask of this one into jobs, and into demands on its operands.
  void meet_demand(NodeId id) {
    State& state = states_[id];
    if (element_count(graph_[id].type.shape) == 0) return;
    for (const Location& destination : state.destinations) write(id, destination);
    if (!state.last_read) return;

    if (!state.owner) {
      read_operands(id, *state.last_read);
    } else if (*state.owner != id) {
      read(*state.owner, *state.last_read);
    } else if (state.written) {
      home(id)->address.index = reservations_.size();
      const Shape copies = {home(id)->unfinished.value_or(Unfinished{}).count,
                            element_count(tensor_type(graph_[id].type).shape)};
      reservations_.push_back({byte_count(home(id)->dtype, copies), state.level, *state.last_read});
      write(id, *home(id));
    } else if (graph_[id].family() == Family::captured) {
      home(id)->address.index = schedule_.captured.size();
      schedule_.captured.push_back(*graph_[id].attributes.tensor);
    }
  }

  void read(NodeId id, int level) {
    states_[id].last_read = std::max(states_[id].last_read.value_or(level), level);
  }

  void read_operands(NodeId id, int level) {
    for (const NodeId operand : graph_[id].operands) read(operand, level);
  }

  void write(NodeId id, const Location& destination) {
    const Node& node = graph_[id];
    const State& state = states_[id];
    const bool to_workspace = destination.address.source == Word::Source::workspace;
    const bool is_unfinished = home(id) && home(id)->unfinished;

    if (const std::optional<Location> inner = through_view(node, destination)) {
      states_[node.operands[0]].destinations.push_back(*inner);
    } else if (node.family() == Family::reduce && state.written &&
               is_unfinished == destination.unfinished.has_value()) {
      add_job({node.operands[0], destination, state.level, false, id});
      read_operands(id, state.level);
    } else if (node.family() == Family::pack && is_dense_along_last(destination, node.type.shape)) {
      add_job({node.operands[0], as_bits(destination), state.level});
      read_operands(id, state.level);
    } else if (state.written && (node.family() == Family::pointwise ||
                                 (node.family() == Family::input && to_workspace))) {
      add_job({id, destination, state.level, true});
      read_operands(id, state.level);
    } else {
      add_job({id, destination, state.readable_at()});
      read(id, state.readable_at());
    }
  }

  /// Where to write the operand instead, if the node only rearranges it.
  std::optional<Location> through_view(const Node& node, const Location& destination) const {
    switch (node.family()) {
      case Family::barrier: return destination;
      case Family::view: return unpermuted(destination, *operand_map(graph_, node));
      case Family::reshape:
        return reshaped(destination, node.type.shape, graph_[node.operands[0]].type.shape);
      default: return std::nullopt;
    }
  }

  void add_job(const Job& job) {
    jobs_.push_back(job);
    // A view's operand can be written to its home sooner than the view itself could be.
    if (const Word& address = job.destination.address; address.source == Word::Source::workspace) {
      reservations_[address.index].first = std::min(reservations_[address.index].first, job.level);
    }
  }

  /// Until now, a workspace address has been the index of its reservation, and only owners had one.
  void assign_addresses() {
    schedule_.workspace_bytes = pack_workspace(reservations_);
    const auto assign = [&](Word& address) {
      if (address.source == Word::Source::workspace)
        address.value = reservations_[address.index].offset;
    };
    for (Job& job : jobs_) assign(job.destination.address);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!states_[id].owner || !states_[id].last_read) continue;
      home(id)->address = home(*states_[id].owner)->address;
      assign(home(id)->address);
    }
  }

  const StagedGraph& staged_;
  const Graph& graph_;
  const PlanRequest& request_;
  const Printer& printer_;
  const std::vector<bool>& cut_;
  std::vector<State> states_;
  std::vector<Job> jobs_;
  std::vector<Reservation> reservations_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const StagedGraph& staged, const PlanRequest& request,
                       const Printer& printer, Precautions precautions) {
  std::vector<bool> cut(staged.graph.size());
  Sizes sizes(staged.graph, request.generic);
  // Cuts add launches, past which other values are then carried and so stored. That changes the
  // jobs, which must be measured again.
  while (true) {
    auto [schedule, jobs] =
        Scheduler(staged, request, printer, cut).run(precautions.protect_inputs);
    const std::vector<NodeId> cuts =
        precautions.cut ? find_cuts(staged, schedule.homes, jobs, sizes) : std::vector<NodeId>();
    if (cuts.empty()) {
      schedule.groups = group_jobs(staged, std::move(jobs), request.fuse);
      return std::move(schedule);
    }
    for (const NodeId id : cuts) cut[id] = true;
    // What is stored stays so, or the jobs that were measured with it would grow.
    for (const Job& job : jobs) cut[job.node] = cut[job.node] || job.recompute;
  }
}

}  // namespace dropjit::jit
