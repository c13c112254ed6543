#include "operations.hpp"

#include <dropjit/key.hpp>
#include <dropjit/registry.hpp>

#include "numpy.hpp"
#include "values.hpp"

namespace dropjit::python {
namespace {

std::int64_t to_integer(nb::handle number) {
  return static_cast<std::int64_t>(read_scalar(number)->words()[0]);
}

/// The Python wrappers have already made each setting None, a bool, a string, an integer or a tuple
/// of integers.
Setting to_setting(nb::handle given) {
  if (given.is_none()) return {};
  if (nb::isinstance<nb::bool_>(given)) return nb::cast<bool>(given);
  if (nb::isinstance<nb::str>(given)) return nb::cast<std::string>(given);
  if (!nb::isinstance<nb::tuple>(given)) return to_integer(given);
  Dims values;
  for (const nb::handle value : given) values.push_back(to_integer(value));
  return values;
}

nb::object record(const std::string& name, const nb::tuple& operands, const nb::tuple& settings) {
  Values values;
  try {
    for (const nb::handle each : operands)
      values.push_back(each.is_none() ? Value() : to_value(each));
  } catch (const TypeError& error) {
    throw TypeError(name + ": operand " + std::to_string(values.size()) + ": " + error.what());
  }
  std::vector<Setting> fixed;
  for (const nb::handle each : settings) fixed.push_back(to_setting(each));
  const nb::list results = to_list(apply_operation(name, values, fixed));
  return results.size() == 1 ? nb::object(results[0]) : nb::tuple(results);
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("record", record);
  module.def("operation_names", operation_names);
  module.def("fold_on_host", [](std::uint64_t seed, std::uint64_t offset, std::uint64_t data) {
    const Key folded = fold_in(Key(seed, offset), data);
    return nb::make_tuple(folded.seed(), folded.offset());
  });
  module.def("split_on_host", [](std::uint64_t seed, std::uint64_t offset, nb::handle count) {
    return numpy::wrap(split(Key(seed, offset), to_integer(count)));
  });
}

}  // namespace dropjit::python
