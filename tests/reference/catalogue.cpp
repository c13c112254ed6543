#include "reference/catalogue.hpp"

#include <algorithm>
#include <stdexcept>

#include "reference/rows.hpp"

namespace reference {

const std::vector<Operation>& catalogue() {
  static const std::vector<Operation> rows = [] {
    std::vector<Operation> all;
    for (const auto subject : {pointwise_rows, shape_rows, reduction_rows, draw_rows}) {
      std::ranges::move(subject(), std::back_inserter(all));
    }
    return all;
  }();
  return rows;
}

const Operation& operation_named(std::string_view name) {
  const auto row = std::ranges::find(catalogue(), name, &Operation::name);
  if (row == catalogue().end()) throw std::logic_error("no operation " + std::string(name));
  return *row;
}

}  // namespace reference
