#include "jit/emit/storage.hpp"

namespace dropjit::jit {

Scalar storage_type(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return Scalar::u8;
    case DType::int8: return Scalar::i8;
    case DType::int16: return Scalar::i16;
    case DType::int32: return Scalar::i32;
    case DType::int64: return Scalar::i64;
    case DType::float16:
    case DType::bfloat16: return Scalar::u16;
    case DType::float32: return Scalar::f32;
    case DType::float64: return Scalar::f64;
    default: return Scalar::u64;
  }
}

Scalar compute_type(DType dtype) {
  switch (dtype) {
    case DType::boolean: return Scalar::boolean;
    case DType::float16:
    case DType::bfloat16: return Scalar::f32;
    case DType::uint64:
    case DType::saved_key: return Scalar::pair;
    default: return storage_type(dtype);
  }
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
