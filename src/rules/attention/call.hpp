#pragma once

// The operands and attributes that all of attention's primitives share.

#include "jit/graph/graph.hpp"

namespace dropjit::rules::sdpa {

/// The operands, in order. They all start with the same leading axes, so `vmap` just adds another.
/// There are H heads in G groups, L queries and S keys. A key has E elements, and a value F.
namespace operand {
enum : std::uint8_t {
  q,          ///< `[..., H, L, E]`
  k,          ///< `[..., G, S, E]`
  v,          ///< `[..., G, S, F]`
  mask,       ///< `[..., H, L, S]`
  scale,      ///< `[..., H]`, like all the operands below. In the dtype of the scores.
  gain,       ///< The factor on the weights that dropout keeps. In the dtype of the scores.
  key,        ///< A saved key. `vmap` checked the draw when the key was saved, and not here.
  threshold,  ///< Dropout keeps a weight whose 32-bit random number is at least this.
  start,      ///< Added to each position in the mask stream, for a window into a larger tensor.
  diagonal,   ///< Query `i` sees the keys up to `i + diagonal`, which lies between -L and S.
  count,      ///< A derivative's own operands follow: a cotangent, or a tangent for each input.
};
}  // namespace operand

/// The *inputs* are the first operands: q, k, v and the mask. The kernels compute derivatives with
/// respect to these only.
inline constexpr std::size_t inputs = operand::mask + 1;

/// The limits on the rows of `k` and `v`, and on the elements in a row. They keep the size of a
/// kernel's scratch from overflowing.
inline constexpr std::int64_t most_keys = std::int64_t{1} << 28;
inline constexpr std::int64_t most_elements = std::int64_t{1} << 16;

/// The backward kernel by queries passes three numbers of each query's softmax to the kernel by
/// keys: the peak, the total and the moment.
inline constexpr std::int64_t state_lines = 3;

/// The attributes of an attention node, decoded.
struct Settings {
  /// The stride in the mask stream along each axis of `[..., H, L]`.
  Strides stream{};
  bool has_mask = false;  ///< If false, the `mask` operand is not read.
  /// A bit for each input whose tangent is given. The other tangents' operands are not read.
  unsigned tangents = 0;

  bool has_tangent(std::size_t input) const { return (tangents >> input & 1U) != 0; }

  jit::Attributes attributes() const {
    return {.dims = stream, .words = {has_mask ? 1U : 0U, tangents}, .label = "attention"};
  }

  static Settings of(const jit::Node& node) {
    const jit::Attributes& given = node.attributes;
    return {given.dims, given.words[0] != 0, static_cast<unsigned>(given.words[1])};
  }
};

/// All but the last `count`.
inline Dims without_last(const Dims& dims, std::size_t count) {
  return std::span(dims.begin(), dims.size() - count);
}

/// `[...]` from `[..., rows, columns]`.
inline Shape without_matrix(const Shape& shape) { return without_last(shape, 2); }

/// `[..., rows, columns]` from `[...]`.
inline Shape with_matrix(Shape heads, std::int64_t rows, std::int64_t columns) {
  heads.push_back(rows);
  heads.push_back(columns);
  return heads;
}

/// The extents of a call. The heads and the groups are those of the whole batch.
struct Extents {
  Extents(const Shape& q, const Shape& v)
      : heads(element_count(without_matrix(q))),
        groups(element_count(without_matrix(v))),
        queries(q[q.size() - 2]),
        keys(v[v.size() - 2]),
        key_size(q.back()),
        value_size(v.back()) {}

  std::int64_t heads;
  std::int64_t groups;
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t key_size;
  std::int64_t value_size;
};

/// The dtype of the scores, for inputs of `dtype`.
inline DType scores_dtype(DType dtype) { return dtype == DType::float64 ? dtype : DType::float32; }

}  // namespace dropjit::rules::sdpa
