#include "jit/program/writer.hpp"

#include <dropjit/program.hpp>

#include <algorithm>

#include "jit/graph/trace.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/program/literals.hpp"
#include "jit/program/syntax.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// Marks the nodes that the text needs: the inputs, the live nodes, and the checks of host scalars,
/// which a call makes even if nothing uses their results.
std::vector<bool> nodes_to_write(const Graph& graph) {
  std::vector<bool> wanted = live_nodes(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.family() == Family::input) wanted[id] = true;
    if (node.primitive->check != nullptr) {
      const Node& checked = graph[node.operands[0]];
      if (checked.type.weak && checked.operands.empty())
        wanted[id] = wanted[node.operands[0]] = true;
    }
  }
  return wanted;
}

class Writer {
 public:
  Writer(const Graph& graph, std::string_view name)
      : graph_(graph), name_(name), numbers_(graph.size()) {}

  std::string write() && {
    add(text("dropjit program {}", program_format));
    const std::size_t notes = std::min(graph_.batching.size(), max_batching_lines);
    for (const std::string& line : std::span(graph_.batching).first(notes)) {
      add(text("batching \"{}\"", line.substr(0, max_batching_length)));
    }
    const std::vector<bool> wanted = nodes_to_write(graph_);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (wanted[id] && graph_[id].family() != Family::result) add_statement(id);
    }
    add(graph_.outputs.empty() ? "return" : "return " + names_of(graph_.outputs));
    add("end");
    return std::move(text_);
  }

 private:
  void add(std::string_view line) {
    require_room(line.size() + 1);
    text_.append(line).push_back('\n');
  }

  void require_room(std::size_t bytes) const {
    if (bytes <= max_program_bytes - text_.size()) return;
    fail("{}: its text is past the limit of {} MiB: pass the tensors that it captures as arguments",
         name_, max_program_bytes >> 20);
  }

  std::string names_of(const std::vector<NodeId>& nodes) const {
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const NodeId id : nodes) names.push_back(text("%{}", numbers_[id]));
    return join(names);
  }

  void add_statement(NodeId id) {
    std::vector<NodeId> results;
    if (graph_[id].family() != Family::joint) results.push_back(id);
    for (NodeId next = id + 1; next <= id + graph_.result_count(id); ++next) {
      if (graph_[next].operands[0] == id) results.push_back(next);
    }
    std::vector<std::string> types;
    for (const NodeId result : results) {
      const auto [dtype, shape] = tensor_type(graph_[result].type);
      byte_count(dtype, shape);  // Refuses a size that `load` would refuse.
      numbers_[result] = values_++;
      types.push_back(spelling_of(graph_[result].type));
    }
    const Node& node = graph_[id];
    add(text("{} = {}{} : {}", names_of(results), node.primitive->name,
             node.operands.empty() ? details_of_leaf(node) : details_of(node), join(types)));
  }

  std::string details_of_leaf(const Node& node) const {
    const auto& [dims, words, label, tensor] = node.attributes;
    const Family family = node.family();
    if (family == Family::iota) return text(" strides={}", dims);
    if (family == Family::captured) return text(" \"{}\"", elements_of(*tensor));
    if (family == Family::input) return "";
    const std::string value = is_key(node.type.dtype) ? text("[{}, {}]", words[0], words[1])
                                                      : write_scalar(node.type.dtype, words[0]);
    return family == Family::parameter ? text(" {}={}", label, value) : " " + value;
  }

  std::string elements_of(const Tensor& tensor) const {
    if (tensor.device() != Device::cpu()) {
      fail("{}: it captured a tensor on {}, which its text cannot hold: pass that as an argument",
           name_, tensor.device());
    }
    require_room(2 * std::min(byte_count(tensor.dtype(), tensor.shape()), max_program_bytes));
    return write_elements(tensor);
  }

  std::string details_of(const Node& node) const {
    const Form* form = find_form(node.primitive->name);
    if (form == nullptr || &form->primitive != node.primitive) {
      fail<Error>("{}: {} has no form in a program's text", name_, node.primitive->name);
    }
    const auto& [dims, words, label, tensor] = node.attributes;
    std::string details = " " + names_of(node.operands);
    for (const auto& [name, place, index] : fields_of(*form)) {
      switch (place) {
        case Field::Place::all_dims: details += text(" {}={}", name, dims); break;
        case Field::Place::dim: details += text(" {}={}", name, dims[index]); break;
        case Field::Place::word: details += text(" {}={}", name, words.at(index)); break;
      }
    }
    if (names_operation(*node.primitive)) details += text(" for={}", label);
    return details;
  }

  const Graph& graph_;
  std::string_view name_;
  std::vector<std::size_t> numbers_;  ///< Each node's number in the text, as in `%3`.
  std::size_t values_ = 0;
  std::string text_;
};

}  // namespace

std::string write_program(const Graph& graph, std::string_view name) {
  const DefaultFloatMode float_mode;
  return Writer(graph, name).write();
}

}  // namespace dropjit::jit
