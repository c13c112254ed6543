#include "jit/emit/builder.hpp"

#include <algorithm>
#include <bit>

namespace dropjit::jit {
namespace {

int zero_bits_of(const Kernel& kernel, const Instruction& instruction) {
  if (is_float(instruction.type)) return 0;
  const auto of = [&](std::size_t index) { return kernel[instruction.operands[index]].zero_bits; };
  switch (instruction.op) {
    case Op::constant: return std::countr_zero(instruction.immediate);
    case Op::convert: return of(0);
    case Op::add:
    case Op::subtract: return std::min(of(0), of(1));
    case Op::multiply: return std::min(64, of(0) + of(1));
    case Op::select: return std::min(of(1), of(2));
    default: return 0;
  }
}

}  // namespace

Scalar Expr::type() const { return builder_->kernel_[ref_].type; }

Rate Expr::rate() const { return builder_->kernel_[ref_].rate; }

Expr Expr::named(std::string_view name) const {
  if (!builder_->has_name_[ref_]) builder_->kernel_.instructions[ref_].name = name;
  builder_->has_name_[ref_] = true;
  return *this;
}

Expr Builder::emit(Op op, Scalar type, std::initializer_list<Expr> operands,
                   std::uint64_t immediate) {
  if (const std::optional<Expr> folded = fold(op, type, operands)) return *folded;

  std::size_t hash = immediate * 64 + static_cast<std::size_t>(op);
  for (const Expr& value : operands) hash = hash * 1'000'003 + value.ref();
  for (auto [match, end] = by_hash_.equal_range(hash); match != end; ++match) {
    const Instruction& other = kernel_[match->second];
    if (other.op == op && other.type == type && other.immediate == immediate &&
        std::ranges::equal(other.operands, operands, {}, {}, &Expr::ref)) {
      return {*this, match->second};
    }
  }

  Instruction instruction{
      .op = op, .type = type, .rate = facts_of(op).rate, .immediate = immediate, .name = label_};
  instruction.operands.reserve(operands.size());
  for (const Expr& value : operands) {
    instruction.operands.push_back(value.ref());
    instruction.rate = std::max(instruction.rate, value.rate());
    instruction.pass = std::max(instruction.pass, kernel_[value.ref()].pass);
  }
  if (op == Op::reduce) {
    instruction.rate = Rate::row;
    ++instruction.pass;
  }
  instruction.zero_bits = zero_bits_of(kernel_, instruction);
  const Ref ref = kernel_.instructions.size();
  kernel_.instructions.push_back(std::move(instruction));
  has_name_.push_back(false);
  by_hash_.emplace(hash, ref);
  return {*this, ref};
}

Expr Builder::integer(Scalar type, std::int64_t value) {
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bit_width(type));
  return emit(Op::constant, type, {}, static_cast<std::uint64_t>(value) & mask);
}

Expr Builder::real(Scalar type, double value) {
  return emit(Op::constant, type, {},
              type == Scalar::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                  : std::bit_cast<std::uint64_t>(value));
}

Expr Builder::word(Scalar type, std::size_t index, int zero_bits) {
  const Expr value = emit(Op::word, type, {}, index);
  kernel_.instructions[value.ref()].zero_bits = zero_bits;
  return value;
}

std::optional<std::int64_t> Builder::known(Expr value) const {
  const Instruction& instruction = kernel_[value.ref()];
  if (instruction.op != Op::constant || is_float(instruction.type)) return std::nullopt;
  const int spare = is_signed(instruction.type) ? 64 - bit_width(instruction.type) : 0;
  return static_cast<std::int64_t>(instruction.immediate << spare) >> spare;
}

Expr Builder::operand(Expr value, std::size_t index) {
  return {*this, kernel_[value.ref()].operands[index]};
}

std::optional<Expr> Builder::fold(Op op, Scalar type, std::span<const Expr> operands) {
  if (operands.empty()) return std::nullopt;
  const Expr a = operands[0];
  const Op source = kernel_[a.ref()].op;
  switch (op) {
    case Op::first:
    case Op::second:
      if (source == Op::pair) return operand(a, op == Op::first ? 0 : 1);
      break;
    case Op::ramp:
      if (known(operands[1]) == 0) return a;
      break;
    case Op::select:
      if (const auto condition = known(a)) return operands[*condition != 0 ? 1 : 2];
      break;
    case Op::bitcast:
      if (a.type() == type) return a;
      break;
    case Op::convert:
      if (a.type() == type) return a;
      if (known(a) && !is_float(type)) return integer(type, *known(a));
      if (known(a) == 0 || known(a) == 1) return real(type, static_cast<double>(*known(a)));
      if (source == Op::constant && a.type() == Scalar::f64 && type == Scalar::f32) {
        return real(type, std::bit_cast<double>(kernel_[a.ref()].immediate));
      }
      break;
    default:
      if (operands.size() == 2 && is_signed(a.type())) return fold_arithmetic(op, a, operands[1]);
  }
  return std::nullopt;
}

std::optional<Expr> Builder::fold_arithmetic(Op op, Expr a, Expr b) {
  const std::optional<std::int64_t> left = known(a);
  const std::optional<std::int64_t> right = known(b);
  const auto bits = [](std::optional<std::int64_t> value) {
    return static_cast<std::uint64_t>(*value);
  };
  switch (op) {
    case Op::add:
      if (left && right) return a.like(bits(left) + bits(right));
      if (left == 0) return b;
      if (right == 0) return a;
      // Adds an offset, such as a window's, to the ramp's start. The sum is then still a ramp,
      // which `run_start` can recognise.
      if (kernel_[a.ref()].op == Op::ramp && b.rate() < Rate::element) {
        return ramp(operand(a, 0) + b, operand(a, 1));
      }
      break;
    case Op::subtract:
      if (left && right) return a.like(bits(left) - bits(right));
      if (right == 0) return a;
      break;
    case Op::multiply:
      if (left && right) return a.like(bits(left) * bits(right));
      if (left == 0 || right == 1) return a;
      if (right == 0 || left == 1) return b;
      break;
    case Op::divide:
      if (left && right > 0) return a.like(*left / *right);
      if (right == 1) return a;
      break;
    case Op::remainder:
      if (left && right > 0) return a.like(*left % *right);
      if (right == 1) return a.like(0);
      break;
    case Op::less:
      if (left && right) return integer(Scalar::boolean, *left < *right ? 1 : 0);
      break;
    default: break;
  }
  return std::nullopt;
}

void Builder::finish() {
  std::vector<Ref*> roots = {&kernel_.tiles, &kernel_.row_begin, &kernel_.row_end,
                             &kernel_.column_begin, &kernel_.column_end};
  for (Store& store : kernel_.stores) roots.insert(roots.end(), {&store.offset, &store.value});

  std::vector<bool> live(kernel_.instructions.size());
  for (const Ref* root : roots) live[*root] = true;
  for (Ref ref = live.size(); ref-- > 0;) {
    if (!live[ref]) continue;
    for (const Ref used : kernel_[ref].operands) live[used] = true;
  }

  std::vector<Instruction> kept;
  std::vector<Ref> moved_to(live.size());
  for (Ref ref = 0; ref < live.size(); ++ref) {
    if (!live[ref]) continue;
    moved_to[ref] = kept.size();
    kept.push_back(std::move(kernel_.instructions[ref]));
    for (Ref& used : kept.back().operands) used = moved_to[used];
  }
  for (Ref* root : roots) *root = moved_to[*root];
  kernel_.instructions = std::move(kept);
}

Expr select(Expr condition, Expr a, Expr b) {
  return a.builder().emit(Op::select, a.type(), {condition, a, b});
}

Expr lesser(Expr a, Expr b) { return select(a < b, a, b); }

Expr greater(Expr a, Expr b) { return select(a > b, a, b); }

Expr convert(Expr value, Scalar type) { return value.builder().emit(Op::convert, type, {value}); }

Expr bitcast(Expr value, Scalar type) { return value.builder().emit(Op::bitcast, type, {value}); }

Expr ramp(Expr start, Expr step) {
  return start.builder().emit(Op::ramp, start.type(), {start, step});
}

bool can_scale(Expr value) { return can_scale(value.builder().kernel_, value.ref()); }

std::optional<Expr> run_start(Expr index) {
  const std::optional<Ref> start = run_start(index.builder().kernel_, index.ref());
  if (!start) return std::nullopt;
  return Expr(index.builder(), *start);
}

std::optional<std::pair<Expr, Expr>> run_down(Expr index) {
  Builder& builder = index.builder();
  const Kernel& kernel = builder.kernel_;
  const Instruction& ramp = kernel[index.ref()];
  if (!kernel.draws_down || ramp.op != Op::ramp || row_step(kernel, ramp.operands[0]) != 1) {
    return std::nullopt;
  }
  return std::pair(builder.operand(index, 0), builder.operand(index, 1));
}

Expr make_pair(Expr first, Expr second) {
  return first.builder().emit(Op::pair, Scalar::pair, {first, second});
}

Expr first(Expr pair) { return pair.builder().emit(Op::first, Scalar::u64, {pair}); }

Expr second(Expr pair) { return pair.builder().emit(Op::second, Scalar::u64, {pair}); }

}  // namespace dropjit::jit
