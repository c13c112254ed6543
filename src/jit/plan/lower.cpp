#include "jit/plan/lower.hpp"

#include <algorithm>
#include <limits>

#include "jit/emit/storage.hpp"
#include "jit/plan/hashing.hpp"
#include "jit/plan/indexing.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The identity element of `combine`, in the type of `like`.
Expr identity_of(Op combine, Expr like) {
  if (combine == Op::add) return like.like(0);
  if (is_float(like.type())) return like.like(-std::numeric_limits<double>::infinity());
  return like.like(is_signed(like.type()) ? std::uint64_t{1} << (bit_width(like.type()) - 1) : 0);
}

/// Combines the accumulators into one, in the order that `Accumulators` defines.
Expr halve(Op combine, std::vector<Expr> accumulators) {
  for (std::size_t half = accumulators.size() / 2; half > 0; half /= 2) {
    for (std::size_t accumulator = 0; accumulator < half; ++accumulator) {
      accumulators[accumulator] =
          binary(combine, accumulators[accumulator], accumulators[accumulator + half]);
    }
  }
  return accumulators[0];
}

/// The maximum of +0 and -0 would depend on the order of the terms. Adding 0 makes it +0.
Expr finished(Op combine, Expr result) {
  return combine == Op::maximum && is_float(result.type()) ? result + 0 : result;
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Fusion& fusion, const PlanRequest& request,
           const Printer& printer)
      : graph_(graph),
        fusion_(fusion),
        generic_(request.generic),
        builder_(kernel_),
        words_(builder_, step_.words, request.generic),
        indexing_(fusion, request.generic, printer, builder_, words_, kernel_, tiling_) {
    const Space& space = tiling_.space;
    step_.geometry = {.tiles = tiling_.tiles,
                      .work = space.batch * space.rows * space.columns,
                      .threads = printer.threads(tiling_)};
  }

  Kernel lower() {
    for (const FusedNode& fused : fusion_.nodes) values_.push_back(evaluate(fused));
    for (const FusedStore& store : fusion_.stores) add_store(store);
    builder_.finish();
    kernel_.words = step_.words.size();
    return std::move(kernel_);
  }

  /// Allocates the same launch words in the same order as `lower`, although it skips the
  /// arithmetic. That works because only nodes without operands, and the addresses of stores, use
  /// launch words.
  Step outline(Hasher& hasher) {
    for (const FusedNode& fused : fusion_.nodes) {
      const Node& node = graph_[fused.node];
      hasher.add(node.primitive, node.type.dtype, fused.operands);
      if (fused.operands.empty()) {
        hasher.add(evaluate(fused).ref(), node.attributes.label);
        if (node.family() == Family::input) hasher.add(graph_.input_index(fused.node));
      } else if (node.family() == Family::pointwise) {
        hasher.add(node.attributes.dims, node.attributes.words);
      }
    }
    for (const FusedStore& store : fusion_.stores) {
      const Location& location = fusion_.accesses[store.access].location;
      const auto [buffer, offset, other_offset] = destination(store.access);
      hasher.add(store.fused, store.reduction, location.dtype, location.packed,
                 location.unfinished.has_value(), buffer, offset.ref(), other_offset.ref());
    }
    hasher.add(indexing_.reduces_rows(), step_.words.size());
    add_kernel(hasher, kernel_);
    return std::move(step_);
  }

 private:
  Expr evaluate(const FusedNode& fused) {
    const Node& node = graph_[fused.node];
    builder_.set_label(node.primitive->name);
    if (fused.access && fusion_.accesses[*fused.access].kind == Access::Kind::load) {
      return load(*fused.access);
    }
    switch (node.family()) {
      case Family::iota: {
        const auto [start, step] = indexing_.line(*fused.access);
        return ramp(start, step);
      }
      case Family::constant:
        return words_.known(compute_type(node.type.dtype), node.attributes.words[0], "constant");
      case Family::parameter:
        return by_value(node.type.dtype, node.attributes.label, [&](std::size_t part) {
          return Word{.value = node.attributes.words[part]};
        });
      case Family::input: {
        const std::size_t index = graph_.input_index(fused.node);
        return by_value(node.type.dtype, text("argument{}", index), [&](std::size_t part) {
          return Word{Word::Source::by_value, index, part};
        });
      }
      case Family::reduce:
        return finished(node.primitive->combine,
                        reduce(Op::reduce, *node.primitive, values_[fused.operands[0]]));
      case Family::pointwise: return node.primitive->body(node, operands_of(fused, values_));
      case Family::captured:
      case Family::view:
      case Family::reshape:
      case Family::cat:
      case Family::barrier:
      case Family::pack:
      case Family::unpack:
      case Family::joint:
      case Family::result: break;
    }
    fail<Error>("the planner left {} in a kernel, which can only load it", node.primitive->name);
  }

  Expr reduce(Op along, const Primitive& reduction, Expr terms) {
    const Expr identity = identity_of(reduction.combine, terms);
    const auto combine = static_cast<std::uint64_t>(reduction.combine);
    return builder_.emit(along, terms.type(), {terms, identity}, combine).named(reduction.name);
  }

  /// A host scalar or key, from the launch words that `word_of` names.
  template <class WordOf>
  Expr by_value(DType dtype, std::string_view name, WordOf word_of) {
    if (!is_key(dtype)) return words_.passed(compute_type(dtype), word_of(0)).named(name);
    const Expr seed = words_.passed(Scalar::u64, word_of(0)).named(text("{}_seed", name));
    return make_pair(seed, words_.passed(Scalar::u64, word_of(1)).named(text("{}_offset", name)));
  }

  std::size_t buffer_of(const Access& access) {
    const Word address = access.address();
    std::string name = name_of(address);
    for (std::size_t index = 0; index < kernel_.buffers.size(); ++index) {
      const Word& known = step_.words[kernel_.buffers[index].word];
      if (std::tie(known.source, known.index, known.value) ==
          std::tie(address.source, address.index, address.value)) {
        return index;
      }
      if (kernel_.buffers[index].name == name) name += text("_part{}", kernel_.buffers.size());
    }
    kernel_.buffers.push_back(
        {std::move(name), storage_type(access.location.dtype), words_.add(address)});
    return kernel_.buffers.size() - 1;
  }

  std::string name_of(const Word& address) const {
    // These names do not tell the workspace from an output, so that one generic kernel serves a sum
    // whether it writes partial sums or the result.
    if (generic_ && address.source != Word::Source::argument) {
      return text("buffer{}", kernel_.buffers.size());
    }
    switch (address.source) {
      case Word::Source::argument: return text("argument{}", address.index);
      case Word::Source::captured: return text("captured{}", address.index);
      case Word::Source::output: return text("output{}", address.index);
      case Word::Source::workspace:
      case Word::Source::fixed:
      case Word::Source::by_value: break;
    }
    return text("workspace{}", kernel_.buffers.size());
  }

  /// The buffer of an access, and its offsets in the current row.
  std::pair<std::size_t, Indexing::Line> address(std::size_t access) {
    const std::size_t buffer = buffer_of(fusion_.accesses[access]);
    builder_.set_label(kernel_.buffers[buffer].name + "_at");
    return {buffer, indexing_.line(access)};
  }

  /// The offset of a key's second word.
  Expr second_word(Expr offset, const Location& location) {
    const std::int64_t step = location.strides.back();
    return offset + (step == 1
                         ? offset.like(1)
                         : words_.known(offset.type(), static_cast<std::uint64_t>(step), "word"));
  }

  Expr load(std::size_t access) {
    const Location& location = fusion_.accesses[access].location;
    const auto [buffer, line] = address(access);
    const Expr offset = ramp(line.start, line.step);
    builder_.set_label(kernel_.buffers[buffer].name);
    const auto element = [&, from = buffer](Expr at) {
      return builder_.emit(Op::load, kernel_.buffers[from].element, {at}, from);
    };

    if (is_key(location.dtype)) {
      const Expr seed = element(offset).named("seed");
      return make_pair(seed, element(second_word(offset, location)).named("offset"));
    }
    if (location.unfinished) {
      const auto [count, stride, combine] = *location.unfinished;
      const Expr next =
          words_.known(offset.type(), static_cast<std::uint64_t>(stride), "accumulator_stride");
      std::vector<Expr> accumulators;
      accumulators.reserve(static_cast<std::size_t>(count));
      for (std::int64_t accumulator = 0; accumulator < count; ++accumulator)
        accumulators.push_back(element(offset + next * accumulator));
      return finished(combine, halve(combine, accumulators));
    }
    if (!location.packed) return from_storage(element(offset), location.dtype);
    if (indexing_.is_byte_aligned_run(access)) {
      return builder_.emit(Op::load_bits, Scalar::boolean, {line.start >> 3}, buffer);
    }
    const Expr byte = convert(element(offset >> 3), offset.type());
    return ((byte >> (offset & 7)) & 1) > 0;
  }

  /// Where a store writes.
  struct Destination {
    std::size_t buffer;
    Expr offset;
    Expr other_offset;  ///< The offset of a key's second word, or of a packed row's first byte.
  };

  Destination destination(std::size_t access) {
    const Location& location = fusion_.accesses[access].location;
    const auto [buffer, line] = address(access);
    const Expr offset = ramp(line.start, line.step);
    builder_.set_label(kernel_.buffers[buffer].name);
    if (location.packed) return {buffer, offset, line.start >> 3};
    return {buffer, offset, is_key(location.dtype) ? second_word(offset, location) : offset};
  }

  void add_store(const FusedStore& store) {
    const Location& location = fusion_.accesses[store.access].location;
    const auto [buffer, offset, other_offset] = destination(store.access);
    Expr value = values_[store.fused];
    if (store.reduction != nullptr) {
      value = reduce(indexing_.reduces_rows() ? Op::total : Op::reduce, *store.reduction, value);
      if (!location.unfinished) value = finished(store.reduction->combine, value);
    }
    if (location.packed) {
      kernel_.stores.push_back({buffer, other_offset.ref(), value.ref(), true});
    } else if (is_key(location.dtype)) {
      kernel_.stores.push_back({buffer, offset.ref(), first(value).ref()});
      kernel_.stores.push_back({buffer, other_offset.ref(), second(value).ref()});
    } else {
      kernel_.stores.push_back({buffer, offset.ref(), to_storage(value, location.dtype).ref()});
    }
  }

  const Graph& graph_;
  const Fusion& fusion_;
  Step step_;
  Tiling tiling_;
  bool generic_;
  Kernel kernel_;
  Builder builder_;
  Words words_;
  Indexing indexing_;
  std::vector<Expr> values_;  ///< The value of each fused node.
};

}  // namespace

Kernel lower(const Graph& graph, const Fusion& fusion, const PlanRequest& request,
             const Printer& printer) {
  return Lowering(graph, fusion, request, printer).lower();
}

Step outline(const Graph& graph, const Fusion& fusion, const PlanRequest& request,
             const Printer& printer, Hasher& hasher) {
  return Lowering(graph, fusion, request, printer).outline(hasher);
}

}  // namespace dropjit::jit
