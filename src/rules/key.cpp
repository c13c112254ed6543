// Deriving keys, on the host and in a trace.

#include <dropjit/key.hpp>
#include <dropjit/operations.hpp>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/mask.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;
using rules::Exprs;
using rules::pointwise;
using rules::require_key;

constexpr std::uint64_t key_domain = 0;

constexpr Primitive fold_in_primitive = pointwise("fold_in", [](const Node&, Exprs x) {
  const Expr counter = second(x[0]) + convert(x[1], Scalar::u64);
  const Expr block =
      counter.builder().emit(Op::philox, Scalar::pair, {first(x[0]), counter}, key_domain);
  return make_pair(first(block).named("seed"), second(block).named("offset"));
});

constexpr Primitive save_primitive =
    pointwise("save_key", [](const Node&, Exprs x) { return x[0]; });

/// Philox4x32-10 of counter (offset + data, `key_domain`, 0), read as a key.
Key fold_on_host(const Key& key, std::uint64_t data) {
  const auto low = [](std::uint64_t bits) { return bits & 0xffffffff; };
  const std::uint64_t counter = key.offset() + data;
  std::array<std::uint64_t, 4> w = {low(counter), counter >> 32, key_domain, 0};
  for (std::uint64_t round = 0; round < 10; ++round) {
    const std::uint64_t p0 = w[0] * 0xd2511f53;
    const std::uint64_t p1 = w[2] * 0xcd9e8d57;
    w = {(p1 >> 32) ^ w[1] ^ low(key.seed() + round * 0x9e3779b9), low(p1),
         (p0 >> 32) ^ w[3] ^ low((key.seed() >> 32) + round * 0xbb67ae85), low(p0)};
  }
  return {w[0] | w[1] << 32, w[2] | w[3] << 32};
}

void require_count(std::int64_t count) {
  if (count < 0) fail("split: count must not be negative, got {}", count);
}

Tensor key_tensor(std::int64_t count) {
  require_count(count);
  return Tensor::empty(DType::uint64, {count, 2});
}

/// Whether `recorded`, the traced derivation of a host key, belongs to the function that is being
/// traced. In any other function's trace, the key is plain data. If an inner trace recorded it and
/// has ended, this is still true, but using the value throws, since the key has no single meaning
/// outside that trace.
bool is_live(const Value& recorded) {
  return recorded.defined() && Trace::current().shares_root(recorded);
}

}  // namespace

void rules::require_key(std::string_view operation, const Value& key) {
  // A saved key cannot be used directly: whether a vmap should fold it depends on whether that vmap
  // also enclosed the `save_key`.
  if (key.dtype() == DType::saved_key) {
    fail<TypeError>("{}: key is a saved key: open it with with_saved_key", operation);
  }
  if (key.dtype() != DType::uint64) {
    fail<TypeError>("{}: key must be a key, got {}", operation, type_of(key));
  }
}

Value fold_in(const Value& key, const Value& data) {
  require_key("fold_in", key);
  if (is_key(data.dtype()) || is_floating(data.dtype())) {
    fail<TypeError>("fold_in: data must be an integer, got {}", data.dtype());
  }
  // Like the key, `data` is passed at launch, so that a new step number needs no new kernel.
  const Value number = passed_at_launch(data, "data");
  return rules::apply(fold_in_primitive, DType::uint64,
                      {key, rules::promote(number, DType::int64)});
}

Value split(const Value& key, std::int64_t count) {
  require_key("split", key);
  require_count(count);
  return fold_in(
      key, iota(inserted(filled(key.rank(), 1), 0, count), inserted(filled(key.rank(), 0), 0, 1)));
}

Value save_key(const Value& key) {
  require_key("save_key", key);
  return rules::apply(save_primitive, DType::saved_key, {key});
}

Key::operator Value() const {
  return is_live(recorded_) ? recorded_ : parameter({DType::uint64}, {seed_, offset_}, "key");
}

Key fold_in(const Key& key, std::uint64_t data) {
  Key result = fold_on_host(key, data);
  if (Trace::running()) result.recorded_ = fold_in(Value(key), Value(data));
  return result;
}

KeyArray::KeyArray(const Key& parent, std::int64_t count) : Tensor(key_tensor(count)) {
  auto* words = data<std::uint64_t>();
  for (std::int64_t index = 0; index < count; ++index) {
    const Key child = fold_on_host(parent, static_cast<std::uint64_t>(index));
    *words++ = child.seed();
    *words++ = child.offset();
  }
  if (Trace::running()) recorded_ = split(Value(parent), count);
}

Key KeyArray::operator[](std::int64_t index) const {
  if (index < 0 || index >= shape()[0]) {
    fail("key {} is out of range for {} keys", index, shape()[0]);
  }
  const auto* words = data<std::uint64_t>() + 2 * index;
  Key child(words[0], words[1]);
  if (Trace::running() && is_live(recorded_)) child.recorded_ = recorded_[index];
  return child;
}

KeyArray::operator Value() const {
  return is_live(recorded_) ? recorded_ : Value(static_cast<const Tensor&>(*this));
}

KeyArray split(const Key& key, std::int64_t count) { return {key, count}; }

namespace {

const jit::Form key_forms[] = {
    {fold_in_primitive, "Kl>K"},
    {save_primitive, "k>s"},
};

const rules::Operation key_operations[] = {
    {"fold_in", [](const Value& key, const Value& data) { return fold_in(key, data); }},
    {"split", [](const Value& key, std::int64_t count) { return split(key, count); }},
    {"save_key", save_key},
};

}  // namespace
}  // namespace dropjit
