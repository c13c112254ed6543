// Operations that say how a value is held in memory.

#include <dropjit/dropout.hpp>

#include "jit/text/format.hpp"
#include "rules/linear.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;

constexpr Primitive barrier_primitive{
    .name = "stored",
    .family = Family::barrier,
    .batch = rules::batch_in_front,
    .jvp = rules::same_operation,
    .vjp = rules::same_operation,
};

constexpr Primitive pack_primitive{
    .name = "pack_mask", .family = Family::pack, .batch = rules::batch_in_front};

constexpr Primitive unpack_primitive{
    .name = "unpack_mask", .family = Family::unpack, .batch = rules::batch_in_front};

void require(std::string_view operation, std::string_view name, const Value& x, DType dtype) {
  if (x.dtype() != dtype) {
    fail<TypeError>("{}: {} must be {}, got {}", operation, name, dtype, x.dtype());
  }
  if (x.rank() == 0) fail("{}: {} must have an axis, got rank 0", operation, name);
}

Shape with_last(const Shape& shape, std::int64_t extent) {
  return replaced(shape, shape.size() - 1, extent);
}

}  // namespace

Value rules::stored(const Value& x, std::string_view reason) {
  return record(barrier_primitive, {x.dtype(), x.shape()}, {x}, {.label = reason});
}

Value pack_mask(const Value& mask) {
  require("pack_mask", "mask", mask, DType::boolean);
  const Shape shape = with_last(mask.shape(), divide_up(mask.shape().back(), 8));
  return record(pack_primitive, {DType::uint8, shape}, {mask});
}

Value unpack_mask(const Value& bits, std::int64_t extent) {
  require("unpack_mask", "bits", bits, DType::uint8);
  if (extent < 0 || divide_up(extent, 8) != bits.shape().back()) {
    fail("unpack_mask: extent {} does not fit bits of shape {}", extent, bits.shape());
  }
  return record(
      unpack_primitive, {DType::boolean, with_last(bits.shape(), extent)},
      {rules::stored(bits, "unpack_mask reads its bits from consecutive bytes of memory")});
}

namespace {

Values read_unpack(const Statement& line) {
  const Value& bits = line.operands[0];
  const Shape& shape = line.types[0].shape;
  if (node_of(bits).family() != Family::barrier) fail("unpack_mask: its operand must be stored");
  if (shape.empty() || bits.shape() != with_last(shape, divide_up(shape.back(), 8))) {
    fail("unpack_mask: shape {} does not fit bits of shape {}", shape, bits.shape());
  }
  return {line.record()};
}

const jit::Form storage_forms[] = {
    {barrier_primitive, "N>N", "",
     [](const Statement& line) {
       return Values{rules::stored(line.operands[0], "the program's text stores it")};
     }},
    {pack_primitive, "b>u", "",
     [](const Statement& line) { return Values{pack_mask(line.operands[0])}; }},
    {unpack_primitive, "u>b", "", read_unpack},
};

const rules::Operation storage_operations[] = {
    {"pack_mask", pack_mask},
    {"unpack_mask", unpack_mask},
};

}  // namespace
}  // namespace dropjit
