#include <algorithm>

#include "reference/catalogue.hpp"
#include "support/catch.hpp"
#include "support/tensors.hpp"

using dj::Value;
using dj::Values;

namespace {

/// The names of all operations except attention, which has its own reference in tests/attention. It
/// cannot be in the catalogue, whose programs must give the same bits on every back end.
std::vector<std::string> catalogued_names() {
  std::vector<std::string> names = dj::operation_names();
  REQUIRE(std::erase(names, "attention") == 1);
  return names;
}

}  // namespace

TEST_CASE("Each registered operation has one name, and a row in the catalogue") {
  const std::vector<std::string> names = dj::operation_names();
  CHECK(names.size() > 50);
  CHECK(std::ranges::adjacent_find(names, std::greater_equal()) == names.end());
  for (const std::string& name : catalogued_names()) {
    CHECK_NOTHROW(reference::operation_named(name));
  }
}

TEST_CASE("A name stands for the function of that name") {
  // Compare each operation that takes no settings with the function in its row of the catalogue.
  const auto argument_for = [](reference::Kind kind) -> dj::Argument {
    using enum reference::Kind;
    if (kind == key || kind == keys) return dj::key(1);
    if (kind == probability) return 0.5;
    const dj::DType whole = kind == boolean ? dj::DType::boolean : dj::DType::int32;
    return test::full({2, 8}, 1, kind == boolean || kind == integer ? whole : dj::DType::float32);
  };
  int compared = 0;
  for (const std::string& name : catalogued_names()) {
    const reference::Operation& row = reference::operation_named(name);
    const bool takes_more = name == "gelu" || name == "elu" || name == "leaky_relu" ||
                            name == "softplus" || name.ends_with("_norm");
    if (row.choose != nullptr || takes_more) continue;
    std::vector<dj::Argument> arguments;
    arguments.reserve(row.operands.size());
    for (const reference::Kind kind : row.operands) arguments.push_back(argument_for(kind));
    const auto graph_of = [&](const dj::Function& function) {
      return test::runtime().jit(function).dump(dj::Representation::graph, arguments);
    };
    CAPTURE(name);
    CHECK(graph_of([&](const Values& x) { return dj::apply_operation(name, x); }) ==
          graph_of([&](const Values& x) { return row.trace(x, {}); }));
    ++compared;
  }
  CHECK(compared > 30);
}

TEST_CASE("Operands and settings may be absent where Python takes None") {
  const dj::Tensor x = test::tensor({2, 2}, {1, 2, 3, 4});
  const auto result_of = [&](const dj::Function& function) {
    return test::values(test::run(function, {x}));
  };
  CHECK(result_of([](const Value& v) {
          return dj::apply_operation("sum", {v}, {dj::Dims{0}, false});
        }) == test::Numbers{4, 6});
  CHECK(result_of([](const Value& v) { return dj::apply_operation("sum", {v}, {{}, true}); }) ==
        test::Numbers{10});
  CHECK(result_of([](const Value& v) { return dj::apply_operation("index", {v}, {-1}); }) ==
        test::Numbers{3, 4});
  CHECK(result_of([](const Value& v) { return dj::apply_operation("to", {v * 0.5}, {"int8"}); }) ==
        test::Numbers{0, 1, 1, 2});
  CHECK(result_of([](const Value& v) { return dj::apply_operation("rms_norm", {v}); }) ==
        result_of([](const Value& v) { return rms_norm(v); }));
  CHECK(result_of([](const Value& v) {
          const Values results = dj::apply_operation("pure_dropout", {Value(), v, 0.5}, {true});
          CHECK(results.size() == 2);
          CHECK(!results[1].defined());
          return results[0];
        }) == test::values(x));
}

TEST_CASE("Arguments that do not suit an operation are named") {
  const auto apply = [](std::string_view name, std::size_t operands,
                        const std::vector<dj::Setting>& settings) {
    test::run(
        [&](const Value& x) { return dj::apply_operation(name, Values(operands, x), settings); },
        {test::full({2}, 1)});
  };
  CHECK_THROWS_WITH(apply("expp\n", 1, {}), "there is no operation 'expp?'");
  CHECK_THROWS_WITH(apply("add", 1, {}), "add: operand 1 is missing");
  CHECK_THROWS_WITH(apply("exp", 2, {}), "exp: it takes 1 operands and 0 settings, got 2 and 0");
  CHECK_THROWS_WITH(apply("exp", 1, {true}),
                    "exp: it takes 1 operands and 0 settings, got 1 and 1");
  CHECK_THROWS_WITH(apply("softmax", 1, {}), "softmax: setting 0 must be an integer, got none");
  CHECK_THROWS_WITH(apply("sum", 1, {0, true}),
                    "sum: setting 0 must be a list of integers, got an integer");
  CHECK_THROWS_WITH(apply("softmax", 1, {std::int64_t{1} << 32}),
                    "softmax: dim is out of range, got 4294967296");
  CHECK_THROWS_WITH(apply("to", 1, {}),
                    "to: it takes either a second operand or the name of a dtype");
  CHECK_THROWS_AS(apply("add", 1, {}), dj::TypeError);
}
