#include "jit/plan/details.hpp"

#include "jit/text/format.hpp"

namespace dropjit::jit {

std::string name_of(const PlanDetails& details, const Word& address) {
  switch (address.source) {
    case Word::Source::by_value:
    case Word::Source::argument: return text("argument {}", address.index);
    case Word::Source::captured: return text("captured tensor {}", address.index);
    case Word::Source::output: return text("result {}", address.index);
    case Word::Source::workspace:  // Temporaries are listed from the last to the first.
      return text("temporary {}", details.temporaries.size() - 1 - address.index);
    case Word::Source::fixed: break;
  }
  return "nothing";
}

}  // namespace dropjit::jit
