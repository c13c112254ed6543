#include "jit/emit/storage.hpp"

#include "jit/tensor/dtypes.hpp"

namespace dropjit::jit {
namespace {

Scalar integer_type(std::size_t bytes, bool has_sign) {
  switch (bytes) {
    case 1: return has_sign ? Scalar::i8 : Scalar::u8;
    case 2: return has_sign ? Scalar::i16 : Scalar::u16;
    case 4: return has_sign ? Scalar::i32 : Scalar::u32;
    default: return has_sign ? Scalar::i64 : Scalar::u64;
  }
}

}  // namespace

Scalar storage_type(DType dtype) {
  const DTypeFacts& facts = facts_of(dtype);
  const bool computes_as_stored = is_floating(dtype) && !is_half(dtype);
  if (computes_as_stored) return facts.bytes == 4 ? Scalar::f32 : Scalar::f64;
  return integer_type(facts.bytes, facts.encoding == Encoding::signed_integer);
}

Scalar compute_type(DType dtype) {
  if (dtype == DType::boolean) return Scalar::boolean;
  if (is_key(dtype)) return Scalar::pair;
  return is_half(dtype) ? Scalar::f32 : storage_type(dtype);
}

Expr from_storage(Expr stored, DType dtype) {
  switch (dtype) {
    case DType::boolean: return stored > 0;
    case DType::float16: return stored.builder().emit(Op::widen_float16, Scalar::f32, {stored});
    case DType::bfloat16: return bitcast(convert(stored, Scalar::u32) << 16, Scalar::f32);
    default: return stored;
  }
}

Expr to_storage(Expr value, DType dtype) {
  switch (dtype) {
    case DType::boolean: return convert(value, Scalar::u8);
    case DType::float16: return value.builder().emit(Op::narrow_float16, Scalar::u16, {value});
    case DType::bfloat16: return value.builder().emit(Op::narrow_bfloat16, Scalar::u16, {value});
    default: return value;
  }
}

}  // namespace dropjit::jit
