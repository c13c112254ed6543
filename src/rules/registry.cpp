#include "rules/registry.hpp"

#include <algorithm>
#include <array>

#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace {

std::string_view kind_of(const Setting& setting) {
  constexpr std::array<std::string_view, std::variant_size_v<Setting>> kinds = {
      "none", "a bool", "an integer", "a list of integers", "a string"};
  return kinds.at(setting.index());
}

}  // namespace

namespace rules {

template <>
std::optional<Value> Supply::next(bool may_be_absent) {
  const std::size_t index = operands_taken_++;
  if (index < operands_.size() && operands_[index].defined()) return operands_[index];
  if (!may_be_absent) jit::fail<TypeError>("{}: operand {} is missing", operation_, index);
  return std::nullopt;
}

template <>
std::optional<Values> Supply::next(bool /*may_be_absent*/) {
  Values rest;
  while (operands_taken_ < operands_.size()) rest.push_back(take<Value>());
  return rest;
}

template <class T>
std::optional<T> Supply::next(bool may_be_absent) {
  const std::size_t index = settings_taken_++;
  const Setting setting = index < settings_.size() ? settings_[index] : Setting();
  if (const T* given = std::get_if<T>(&setting)) return *given;
  if (may_be_absent && std::holds_alternative<std::monostate>(setting)) return std::nullopt;
  jit::fail<TypeError>("{}: setting {} must be {}, got {}", operation_, index, kind_of(T()),
                       kind_of(setting));
}

template std::optional<bool> Supply::next(bool);
template std::optional<std::int64_t> Supply::next(bool);
template std::optional<Dims> Supply::next(bool);
template std::optional<std::string> Supply::next(bool);

void Supply::check_used_up() const {
  if (operands_.size() <= operands_taken_ && settings_.size() <= settings_taken_) return;
  jit::fail<TypeError>("{}: it takes {} operands and {} settings, got {} and {}", operation_,
                       operands_taken_, settings_taken_, operands_.size(), settings_.size());
}

DType dtype_named(std::string_view operation, const std::string& name) {
  if (const std::optional<DType> dtype = find_dtype(name)) return *dtype;
  std::vector<std::string_view> names;
  for (const jit::DTypeFacts& facts : jit::all_dtypes) {
    if (!jit::is_key(facts.dtype)) names.push_back(facts.name);
  }
  jit::fail<TypeError>("{}: dtype must be one of {}, got '{}'", operation, jit::join(names),
                       jit::one_line(name));
}

}  // namespace rules

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const auto* operation = rules::Operation::first(); operation != nullptr;
       operation = operation->next()) {
    names.emplace_back(operation->name());
  }
  std::ranges::sort(names);
  return names;
}

Values apply_operation(std::string_view name, const Values& operands,
                       const std::vector<Setting>& settings) {
  for (const auto* operation = rules::Operation::first(); operation != nullptr;
       operation = operation->next()) {
    if (operation->name() != name) continue;
    rules::Supply supply(name, operands, settings);
    return operation->apply(supply);
  }
  jit::fail("there is no operation '{}'", jit::one_line(name));
}

}  // namespace dropjit
