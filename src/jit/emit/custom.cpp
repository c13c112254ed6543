#include "jit/emit/custom.hpp"

namespace dropjit::jit {

ScalarFunction::ScalarFunction(std::string its_name, int its_lanes,
                               std::vector<Scalar> its_operands,
                               const std::function<Expr(std::span<const Expr>)>& formula)
    : name(std::move(its_name)), lanes(its_lanes), operands(std::move(its_operands)) {
  Builder builder(body);
  builder.set_label("value");
  std::vector<Expr> values;
  values.reserve(operands.size());
  for (const Scalar type : operands) {
    values.push_back(builder.emit(Op::operand, type, {}, values.size()).named("operand"));
  }
  result = formula(values).ref();
}

}  // namespace dropjit::jit
