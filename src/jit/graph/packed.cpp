#include "jit/graph/packed.hpp"

#include <utility>

namespace dropjit::jit {
namespace {

// The flags of a node.
constexpr unsigned is_weak = 1;
constexpr unsigned has_label = 2;
constexpr unsigned has_tensor = 4;

void put(std::vector<std::uint8_t>& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<std::uint8_t>(number | 0x80));
  bytes.push_back(static_cast<std::uint8_t>(number));
}

template <class List>
void put_list(std::vector<std::uint8_t>& bytes, const List& list) {
  put(bytes, list.size());
  for (const auto number : list) put(bytes, static_cast<std::uint64_t>(number));
}

std::uint64_t take(const std::uint8_t*& next) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const std::uint64_t byte = *next++;
    number |= (byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
}

template <class List>
void take_list(const std::uint8_t*& next, List& list) {
  for (std::uint64_t count = take(next); count > 0; --count) {
    list.push_back(static_cast<typename List::value_type>(take(next)));
  }
}

}  // namespace

PackedGraph::PackedGraph(const Graph& graph)
    : inputs_(graph.inputs), outputs_(graph.outputs), batching_(graph.batching) {
  primitives_.reserve(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto& [primitive, type, operands, attributes] = graph[id];
    const auto& [dims, words, label, tensor] = attributes;
    primitives_.push_back(primitive);
    put(numbers_,
        (type.weak ? is_weak : 0) | (label.empty() ? 0 : has_label) | (tensor ? has_tensor : 0));
    put(numbers_, static_cast<std::uint64_t>(type.dtype));
    put_list(numbers_, type.shape);
    put_list(numbers_, operands);
    put_list(numbers_, dims);
    for (const std::uint64_t word : words) put(numbers_, word);
    if (!label.empty()) labels_.push_back(label);
    if (tensor) tensors_.push_back(tensor);
  }
  numbers_.shrink_to_fit();
}

Graph PackedGraph::unpack() const {
  Graph graph;
  graph.reserve(primitives_.size());
  const std::uint8_t* next = numbers_.data();
  auto label = labels_.begin();
  auto tensor = tensors_.begin();
  for (const Primitive* primitive : primitives_) {
    const std::uint64_t flags = take(next);
    Node node{primitive, {.dtype = static_cast<DType>(take(next)), .weak = (flags & is_weak) != 0}};
    take_list(next, node.type.shape);
    take_list(next, node.operands);
    take_list(next, node.attributes.dims);
    for (std::uint64_t& word : node.attributes.words) word = take(next);
    if ((flags & has_label) != 0) node.attributes.label = *label++;
    if ((flags & has_tensor) != 0) node.attributes.tensor = *tensor++;
    graph.add(std::move(node));  // No nodes are merged, so each keeps its original id.
  }
  graph.inputs = inputs_;
  graph.outputs = outputs_;
  graph.batching = batching_;
  return graph;
}

bool PackedGraph::is_like(const PackedGraph& other) const {
  return primitives_ == other.primitives_ && numbers_ == other.numbers_ &&
         outputs_ == other.outputs_;
}

std::size_t PackedGraph::bytes() const {
  return sizeof *this + primitives_.size() * sizeof(void*) + numbers_.size() +
         labels_.capacity() * sizeof(std::string_view) + tensors_.size() * sizeof(Tensor) +
         (inputs_.size() + outputs_.size()) * sizeof(NodeId);
}

}  // namespace dropjit::jit
