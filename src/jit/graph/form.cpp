#include "jit/graph/form.hpp"

#include "jit/graph/trace.hpp"

namespace dropjit::jit {

Value Statement::record() const { return jit::record(primitive, types[0], operands, attributes); }

}  // namespace dropjit::jit
