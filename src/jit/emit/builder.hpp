#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

class Builder;

/// A handle to an instruction in the kernel that a `Builder` is building. Its operators emit more
/// instructions, so that a primitive's scalar body reads like a formula.
class Expr {
 public:
  Expr() = default;
  Expr(Builder& builder, Ref ref) : builder_(&builder), ref_(ref) {}

  Builder& builder() const { return *builder_; }
  Ref ref() const { return ref_; }
  Scalar type() const;
  Rate rate() const;

  /// `value` in this expression's type: a number becomes a constant, an expression stays as it is.
  template <class T>
  Expr like(T value) const;

  /// Names the value in the emitted text, unless it has a name of its own already.
  Expr named(std::string_view name) const;

 private:
  Builder* builder_ = nullptr;
  Ref ref_ = 0;
};

/// Appends instructions to a kernel. It reuses an equal instruction if there is one, and folds the
/// index arithmetic that static shapes make constant. It never rewrites floating-point arithmetic.
class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel) {}

  Expr emit(Op op, Scalar type, std::initializer_list<Expr> operands = {},
            std::uint64_t immediate = 0);
  Expr integer(Scalar type, std::int64_t value);
  Expr real(Scalar type, double value);
  /// Launch word `index`, which is known to be a multiple of 2^`zero_bits`.
  Expr word(Scalar type, std::size_t index, int zero_bits = 0);

  /// Sets the name that later instructions get by default. `Expr::named` overrides it.
  void set_label(std::string_view label) { label_ = label; }

  /// Removes the instructions that no store and no tile bound needs. This invalidates every `Expr`.
  void finish();

 private:
  friend class Expr;
  friend bool can_scale(Expr value);
  friend std::optional<Expr> run_start(Expr index);
  friend std::optional<std::pair<Expr, Expr>> run_down(Expr index);

  std::optional<std::int64_t> known(Expr value) const;
  std::optional<Expr> fold(Op op, Scalar type, std::span<const Expr> operands);
  std::optional<Expr> fold_arithmetic(Op op, Expr a, Expr b);
  Expr operand(Expr value, std::size_t index);

  Kernel& kernel_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_multimap<std::size_t, Ref> by_hash_{&memory_};
  std::vector<bool> has_name_;
  std::string label_ = "index";
};

template <class T>
Expr Expr::like(T value) const {
  if constexpr (std::is_same_v<T, Expr>) {
    return value;
  } else if constexpr (std::is_floating_point_v<T>) {
    return builder_->real(type(), value);
  } else {
    return is_float(type()) ? builder_->real(type(), static_cast<double>(value))
                            : builder_->integer(type(), static_cast<std::int64_t>(value));
  }
}

/// Two operands, of which one may be a plain number.
template <class A, class B>
concept Operands =
    (std::is_same_v<A, Expr> && (std::is_same_v<B, Expr> || std::is_arithmetic_v<B>)) ||
    (std::is_arithmetic_v<A> && std::is_same_v<B, Expr>);

template <class A, class B>
  requires Operands<A, B>
Expr binary(Op op, A a, B b) {
  const Expr model = std::get<Expr>([&] {
    if constexpr (std::is_same_v<A, Expr>) {
      return std::tuple(a);
    } else {
      return std::tuple(b);
    }
  }());
  const bool compares = op == Op::less || op == Op::less_equal || op == Op::equal;
  return model.builder().emit(op, compares ? Scalar::boolean : model.type(),
                              {model.like(a), model.like(b)});
}

// clang-format off
template <class A, class B> requires Operands<A, B> Expr operator+(A a, B b) { return binary(Op::add, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator-(A a, B b) { return binary(Op::subtract, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator*(A a, B b) { return binary(Op::multiply, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator/(A a, B b) { return binary(Op::divide, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator%(A a, B b) { return binary(Op::remainder, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator&(A a, B b) { return binary(Op::bit_and, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator|(A a, B b) { return binary(Op::bit_or, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator^(A a, B b) { return binary(Op::bit_xor, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator<<(A a, B b) { return binary(Op::shift_left, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator>>(A a, B b) { return binary(Op::shift_right, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator<(A a, B b) { return binary(Op::less, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator<=(A a, B b) { return binary(Op::less_equal, a, b); }
template <class A, class B> requires Operands<A, B> Expr operator>(A a, B b) { return binary(Op::less, b, a); }
template <class A, class B> requires Operands<A, B> Expr operator>=(A a, B b) { return binary(Op::less_equal, b, a); }
// clang-format on

template <class B>
Expr equal(Expr a, B b) {
  return binary(Op::equal, a, b);
}

inline Expr operator!(Expr condition) { return condition ^ 1; }

/// `a * b + c`, rounded once.
template <class B, class C>
Expr fma(Expr a, B b, C c) {
  return a.builder().emit(Op::fma, a.type(), {a, a.like(b), a.like(c)});
}

Expr select(Expr condition, Expr a, Expr b);
/// `a` if it is less than `b`, else `b`: a NaN in `b` is passed on.
Expr lesser(Expr a, Expr b);
/// `a` if it is greater than `b`, else `b`: a NaN in `b` is passed on.
Expr greater(Expr a, Expr b);
Expr convert(Expr value, Scalar type);
Expr bitcast(Expr value, Scalar type);
/// Whether `value` may be the first operand of `Op::scale`.
bool can_scale(Expr value);
/// `start + step * column`.
Expr ramp(Expr start, Expr step);
/// The start of `index` if it counts up by 1 along the columns.
std::optional<Expr> run_start(Expr index);
/// The start of `index` and its step along the columns, if it counts up by 1 down the rows of a
/// kernel that `draws_down`.
std::optional<std::pair<Expr, Expr>> run_down(Expr index);

Expr make_pair(Expr first, Expr second);
Expr first(Expr pair);
Expr second(Expr pair);

}  // namespace dropjit::jit
