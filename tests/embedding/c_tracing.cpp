// Functions that are traced from C, against the same functions in C++.

#include <dropjit/program.hpp>

#include <deque>
#include <thread>

#include "embedding/allocations.hpp"
#include "embedding/tracing.hpp"
#include "support/catch.hpp"

namespace test {
namespace {

std::string type_text(const dropjit_type& type) {
  const auto [code, bits, lanes] = type.dtype;
  std::string text = type.dtype_name;
  for (const int number : {code, bits}) text += " " + std::to_string(number);
  text += lanes == 1 ? ":" : "?";
  for (const std::int64_t extent : std::span(type.shape, type.ndim)) {
    text += " " + std::to_string(extent);
  }
  return text;
}

/// The same arguments in the forms that the C and the C++ interfaces take.
struct BothWays {
  explicit BothWays(dj::Arguments arguments) : cpp(arguments.begin(), arguments.end()) {
    for (const dj::Argument& argument : cpp) c.push_back(converted(argument));
  }

  dropjit_argument converted(const dj::Argument& argument) {
    const auto word = static_cast<std::int64_t>(argument.words()[0]);
    if (argument.tensor() != nullptr) return {.tensor = views.emplace_back(*argument.tensor())};
    switch (argument.dtype()) {
      case dj::DType::boolean: return {.kind = DROPJIT_ARGUMENT_BOOL, .integer = 256 * word};
      case dj::DType::int64: return {.kind = DROPJIT_ARGUMENT_INTEGER, .integer = word};
      case dj::DType::float64: return real(std::bit_cast<double>(word));
      default: break;
    }
    const auto [first, second] = argument.words();
    return {.tensor = views.emplace_back(from_bits(dj::DType::uint64, {2}, {first, second}))};
  }

  std::vector<dj::Argument> cpp;
  std::vector<dropjit_argument> c;
  std::deque<View> views;
};

std::string program_of(const CCompiled& compiled, const BothWays& in) {
  std::size_t size = 0;
  REQUIRE(outcome(dropjit_program(compiled.get(), in.c.data(), length(in.c), nullptr, 0, &size)) ==
          "ok");
  std::string text(size + 1, '?');
  REQUIRE(outcome(dropjit_program(compiled.get(), in.c.data(), length(in.c), text.data(),
                                  text.size(), nullptr)) == "ok");
  REQUIRE(text.back() == '\0');
  return text.substr(0, size);
}

/// Checks that the C function and the C++ function give the same bits. The C call gets outputs of
/// the types that `dropjit_result_types` reports.
void check_same_bits(const CCompiled& compiled, const dj::Function& expected,
                     dj::Arguments arguments) {
  const BothWays in(arguments);
  std::array<dropjit_type, 16> types;
  std::int32_t count = 0;
  REQUIRE(outcome(dropjit_result_types(compiled.get(), in.c.data(), length(in.c), types.data(),
                                       length(types), &count)) == "ok");
  std::deque<View> outputs;
  for (const dropjit_type& type : std::span(types.data(), count)) {
    const dj::Shape shape(std::span(type.shape, type.ndim));
    outputs.emplace_back(full(shape, 1, *dj::find_dtype(type.dtype_name)));
  }
  REQUIRE(c_call(compiled, in.c, {outputs.begin(), outputs.end()}) == "ok");

  const dj::Tensors wanted = run(expected, arguments);
  REQUIRE(outputs.size() == wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    CAPTURE(index);
    CHECK(outputs[index].tensor.dtype() == wanted[index].dtype());
    CHECK(outputs[index].tensor.shape() == wanted[index].shape());
    CHECK(bits(outputs[index].tensor) == bits(wanted[index]));
  }
}

/// (key, x, p) -> dropout(x * x), in each interface.
dropjit_status c_dropped_square(const Handles& in) {
  return give({op("dropout", {in[0], op("square", {in[1]}), in[2]}, {flag(true)})});
}
dj::Value dropped_square(const dj::Value& key, const dj::Value& x, const dj::Value& p) {
  return dj::dropout(key, dj::square(x), p);
}

/// The outcome of tracing `body` on one tensor.
std::string traced(const Body& body) {
  const Handle handle;
  const View x = full({2, 4}, 1);
  dropjit_tensor without_data = *static_cast<const dropjit_tensor*>(x);
  without_data.data = nullptr;
  const dropjit_argument argument{.tensor = &without_data};
  std::int32_t count = 0;
  return outcome(dropjit_result_types(c_jit(handle, c_function(1, body)).get(), &argument, 1,
                                      nullptr, 0, &count));
}

/// The outcome of tracing a body that runs `step`, ignores any failure, and returns its argument.
std::string after(const std::function<void(dropjit_value x)>& step) {
  return traced([&](const Handles& in) {
    step(in[0]);
    give(in);
    return DROPJIT_OK;
  });
}

}  // namespace

TEST_CASE("C tracing: operands, settings and constants of every kind, and several results") {
  const Body body = [](const Handles& in) {
    const dropjit_value keys = in[0], x = in[1], bias = in[2], p = in[3];
    const dropjit_key other{7, 9};
    const DLTensor other_tensor = dropjit_key_tensor(&other);
    const dropjit_value normal = op("layer_norm", {x, 0, bias, constant(real(1e-3))});
    const dropjit_value y = op("dropout", {keys, op("gelu", {normal}, {string("tanh")}), p},
                               {flag(true), {}, list<9, 9>(), list<2, 1>()});

    Handles results(8);
    std::int32_t count = 0;
    const dropjit_setting parts[] = {integer(5), integer(-1)};
    dropjit_apply("chunk", &y, 1, parts, 2, results.data(), length(results), &count);
    results.resize(count);
    results.push_back(op("sum", {op("where", {in[5], x, in[4]})}, {{}, flag(false)}));
    results.push_back(op("fold_in", {constant({.tensor = &other_tensor}),
                                     constant({.kind = DROPJIT_ARGUMENT_INTEGER, .integer = -3})}));
    results.push_back(op("bitwise_xor", {op("less", {x, p}),
                                         constant({.kind = DROPJIT_ARGUMENT_BOOL, .integer = 2})}));
    return give(results);
  };
  const auto expected = [](dj::Value keys, dj::Value x, dj::Value bias, dj::Value p, dj::Value n,
                           dj::Value on) {
    const dj::Value y = dj::gelu(dj::layer_norm(x, {}, bias, 1e-3), dj::Approximate::tanh);
    dj::Values results = dj::chunk(
        dj::dropout(keys, y, p, {.global_shape = dj::Shape{9, 9}, .offset = dj::Dims{2, 1}}), 5,
        -1);
    results.push_back(dj::sum(dj::where(on, x, n)));
    results.push_back(dj::fold_in(dj::Value(dj::Key(7, 9)), dj::Value(-3)));
    results.push_back((x < p) ^ true);
    return results;
  };

  const Handle handle;
  const CCompiled compiled = c_jit(handle, c_function(6, body));
  const dj::Tensor x = permuted(random({6, 3}, 1), {1, 0});
  check_same_bits(compiled, expected, {dj::Key(1, 2), x, random({6}, 2), 0.25, -5, true});
  check_same_bits(compiled, expected, {dj::Key(1, 2), x, random({6}, 2), 0.75, -5, false});
}

TEST_CASE("C tracing: a result that is absent is 0") {
  CHECK(after([](dropjit_value x) {
          const dropjit_value operands[] = {0, x, constant(real(0.5))};
          const dropjit_setting train = flag(true);
          dropjit_value results[] = {0, x};
          dropjit_apply("pure_dropout", operands, 3, &train, 1, results, 2, nullptr);
          CHECK((results[0] != 0 && results[1] == 0));
        }) == "ok");
}

TEST_CASE("C tracing: vmap takes axes, a size and each randomness") {
  const Handle handle;
  const CFunction member = c_function(3, c_dropped_square);
  const std::int32_t in_dims[] = {DROPJIT_UNBATCHED, -1, DROPJIT_UNBATCHED};
  const std::int32_t out_dims[] = {1};
  dropjit_vmap_options options{sizeof options, in_dims, out_dims, 3, 1};
  const dj::Tensor x = random({5, 8, 3}, 1);

  const BothWays in({dj::key(1), x, 0.5});
  CHECK_THAT(c_call(c_jit(handle, c_vmap(member, &options)), in.c, {}),
             ContainsSubstring("randomness"));
  for (const auto& [number, mode] :
       {std::pair(DROPJIT_RANDOMNESS_SAME, dj::Randomness::same),
        std::pair(DROPJIT_RANDOMNESS_DIFFERENT, dj::Randomness::different)}) {
    options.randomness = number;
    check_same_bits(c_jit(handle, c_vmap(member, &options)),
                    dj::vmap(dropped_square, {{dj::unbatched, -1, dj::unbatched}, 1, mode}),
                    in.cpp);
  }

  const std::int32_t none[] = {DROPJIT_UNBATCHED, DROPJIT_UNBATCHED, DROPJIT_UNBATCHED};
  options = {sizeof options, none, nullptr, 3, 0, 4, DROPJIT_RANDOMNESS_DIFFERENT};
  check_same_bits(
      c_jit(handle, c_vmap(member, &options)),
      dj::vmap(dropped_square,
               {{dj::unbatched, dj::unbatched, dj::unbatched}, 0, dj::Randomness::different, 4}),
      in.cpp);
  check_same_bits(c_jit(handle, c_vmap(member)), dj::vmap(dropped_square),
                  {dj::split(dj::key(1), 2), random({2, 8}, 1), tensor({2}, {0.25, 0.75})});
}

TEST_CASE(
    "C tracing: a program is C++'s text, and loads as a function to batch and differentiate") {
  const Handle handle;
  const BothWays in({dj::key(1), random({8}, 1), 0.5});
  const std::string text = program_of(c_jit(handle, c_function(3, c_dropped_square)), in);
  CHECK(text == runtime().jit(dropped_square).program(in.cpp));

  dropjit_function* made = nullptr;
  REQUIRE(outcome(dropjit_load((text + "not read").data(), text.size(), &made)) == "ok");
  const CFunction loaded = owned(made);
  check_same_bits(c_jit(handle, loaded), dropped_square, in.cpp);

  // For each of two keys and inputs: one gradient, and the rows of a Jacobian.
  const CFunction derivatives = c_function(4, [&](const Handles& outer) {
    const auto of_x = [&](const Handles& x) {
      return give(applied(loaded, {outer[0], x[0], outer[2]}));
    };
    const CFunction pullback = pullback_of(c_function(1, of_x), {outer[1]});
    return give({applied(pullback, {outer[1]})[0], applied(c_vmap(pullback), {outer[3]})[0]});
  });
  const auto expected = [](dj::Value keys, dj::Value x, dj::Value p, dj::Value rows) {
    const dj::Function pullback =
        dj::vjp([&](dj::Value primal) { return dropped_square(keys, primal, p); }, x).pullback;
    return std::pair(pullback(x), dj::vmap(pullback)(rows));
  };
  const std::int32_t in_dims[] = {0, 0, DROPJIT_UNBATCHED, DROPJIT_UNBATCHED};
  const dropjit_vmap_options options{sizeof options, in_dims, nullptr, 4};
  check_same_bits(c_jit(handle, c_vmap(derivatives, &options)),
                  dj::vmap(expected, {.in_dims = {0, 0, dj::unbatched, dj::unbatched}}),
                  {dj::split(dj::key(1), 2), random({2, 8}, 1), 0.5, random({3, 8}, 2)});

  const std::string damaged = text + "nonsense\n";
  CHECK_THAT(outcome(dropjit_load(damaged.data(), damaged.size(), &made)),
             ContainsSubstring("line " + std::to_string(std::ranges::count(damaged, '\n'))));
  CHECK(made == nullptr);
}

TEST_CASE("C tracing: the types of values and of results") {
  std::vector<std::string> seen;
  const CFunction member = c_function(2, [&](const Handles& in) {
    for (const dropjit_value value : {in[0], in[1], op("isnan", {in[1]}), constant(real(1))}) {
      dropjit_type type;
      dropjit_value_type(value, &type);
      seen.push_back(type_text(type));
    }
    return give(in);
  });
  const Handle handle;
  const CCompiled compiled = c_jit(handle, c_vmap(member));
  const BothWays in({dj::split(dj::key(1), 3), full({3, 4, 5}, 1, dj::DType::bfloat16)});
  const auto ask = [&](dropjit_type* types, std::int32_t capacity, std::int32_t* count) {
    return outcome(dropjit_result_types(compiled.get(), in.c.data(), 2, types, capacity, count));
  };

  std::int32_t count = 0;
  CHECK(ask(nullptr, 0, &count) == "ok");
  CHECK(count == 2);
  CHECK(seen == std::vector<std::string>{"uint64 1 64:", "bfloat16 4 16: 4 5", "bool 6 8: 4 5",
                                         "float64 2 64:"});

  dropjit_type types[3] = {};
  CHECK(ask(types, 1, &count) ==
        "value: result_types: types has a capacity of 1, but needs at least 2");
  CHECK(ask(types, 3, nullptr) ==
        "value: result_types: types has a capacity of 3, but needs exactly 2");
  CHECK(ask(nullptr, 2, &count) == "value: result_types: types is null");
  CHECK(types[0].ndim == 0);
  CHECK(ask(types, 2, nullptr) == "ok");
  CHECK(type_text(types[0]) == "uint64 1 64: 3 2");
  CHECK(type_text(types[1]) == "bfloat16 4 16: 3 4 5");
  CHECK(handle.stats().compiles == 0);
}

TEST_CASE("C tracing: after prepare, a call allocates nothing, whatever its key and p") {
  const Handle handle;
  const CCompiled compiled = c_jit(handle, c_function(3, c_dropped_square));
  dropjit_key words{};
  const DLTensor keys = dropjit_key_tensor(&words);
  const View x = random({8}, 1);
  const View y = full({8}, 7);
  dropjit_argument in[] = {{.tensor = &keys}, {.tensor = x}, real(0.5)};
  const DLTensor* const out = y;
  CHECK(outcome(dropjit_prepare(compiled.get(), in, 3, nullptr, 0, nullptr)) ==
        "value: prepare: it needs the call's outputs, got none");
  REQUIRE(outcome(dropjit_prepare(compiled.get(), in, 3, &out, 1, nullptr)) == "ok");
  CHECK(values(y.tensor) == Numbers(8, 7));

  int failures = 0;
  const auto calls = [&] {
    for (words.seed = 0; words.seed <= 100; ++words.seed) {
      in[2].real = static_cast<double>(words.seed) / 400;
      failures += dropjit_call(compiled.get(), in, 3, &out, 1, nullptr);
    }
  };
  CHECK(allocations_in(calls) == 0);
  CHECK(failures == 0);
  CHECK(handle.stats().traces == 1);
  CHECK(bits(y.tensor) == bits(run(dropped_square, {dj::key(100), x.tensor, 0.25})));
}

TEST_CASE("C tracing: handles go in any order, and the last one releases the context") {
  int releases = 0;
  const auto identity = [](void*, const dropjit_value* in, std::int32_t count) {
    return dropjit_return(in, count);
  };
  const auto release = [](void* count) { ++*static_cast<int*>(count); };
  dropjit_function* made = nullptr;
  CHECK(outcome(dropjit_function_create(identity, -1, &releases, release, &made)) ==
        "value: function_create: argument_count must not be negative, got -1");
  REQUIRE(outcome(dropjit_function_create(identity, 1, &releases, release, &made)) == "ok");

  CCompiled compiled = c_jit(Handle(), c_vmap(owned(made)));
  check_same_bits(compiled, [](dj::Value x) { return x; }, {random({2, 3}, 1)});
  CHECK(releases == 0);
  compiled.reset();
  CHECK(releases == 1);
}

TEST_CASE("C tracing: a body's first failure is the call's") {
  const std::string first = "value: there is no operation 'cube'";
  CHECK(after([](dropjit_value) {}) == "ok");
  CHECK(after([](dropjit_value x) { op("exp", {op("cube", {x})}); }) == first);
  CHECK(after([](dropjit_value x) {
          const auto inner = [](const Handles& in) { return give({op("cube", in)}); };
          applied(pullback_of(c_vmap(c_function(1, inner)), {x}), {x});
        }) == first);
  CHECK(after([](dropjit_value x) { applied(c_vmap(nullptr), {x}); }) ==
        "value: vmap: function is null");
  CHECK(after([](dropjit_value x) {
          op("cube", {x});
          throw std::runtime_error("later");
        }) == first);

  CHECK(after([&](dropjit_value x) {
          op("cube", {x});
          CHECK(outcome(dropjit_split({}, -1, nullptr)) == first);
          dropjit_value results[] = {x, x};
          std::int32_t count = 9;
          CHECK(outcome(dropjit_apply("exp", &x, 1, nullptr, 0, results, 2, &count)) == first);
          CHECK((results[0] == 0 && results[1] == 0 && count == 0));
          dropjit_type type{.ndim = 9};
          CHECK(outcome(dropjit_value_type(x, &type)) == first);
          CHECK(type.ndim == 0);
        }) == first);

  CHECK(after([](dropjit_value) { throw std::runtime_error("thrown"); }) == "error: thrown");
  CHECK(traced([](const Handles&) { return -7; }) == "error: a body failed with status -7");
  CHECK(traced([](const Handles&) { return 2; }) == "value: a body failed with status 2");
  CHECK(traced([](const Handles&) { return 3; }) == "type: a body failed with status 3");
  CHECK(traced([](const Handles&) { return DROPJIT_OK; }) ==
        "value: a body ended without calling dropjit_return");
  CHECK(after([](dropjit_value x) { give({x}); }) ==
        "value: return: this body has already named its results");

  CFunction endless;
  endless = c_function(1, [&](const Handles& in) { return give(applied(endless, in)); });
  CHECK(after([&](dropjit_value x) { applied(endless, {x}); }) ==
        "value: bodies are nested past the limit of 32");
}

TEST_CASE("C tracing: a value or a pullback works only while its body runs, on its thread") {
  const std::string gone =
      " is a value of a body that has returned, or that runs on another thread";
  const std::string no_pullback =
      "value: pullback: the body that called dropjit_vjp has returned, or runs on another thread";
  dropjit_value kept = 0;
  CFunction pullback;
  const CFunction keeper = c_function(1, [&](const Handles& in) {
    kept = op("exp", in);
    return give({kept});
  });
  const auto use_value = [&](dropjit_value x) { op("clamp", {x, x, kept}); };
  const auto use_pullback = [&](dropjit_value x) { applied(pullback, {x}); };

  std::vector<std::string> elsewhere;
  REQUIRE(after([&](dropjit_value x) {
            pullback = pullback_of(keeper, {x});
            kept = x;
            std::thread([&] {
              elsewhere = {outcome(give({x})), after(use_value), after(use_pullback)};
            }).join();
            use_value(x);
            use_pullback(x);
          }) == "ok");
  CHECK(elsewhere ==
        std::vector<std::string>{
            "value: return: it works only inside a dropjit_body, on the thread that runs it",
            "value: clamp: operands[2]" + gone, no_pullback});

  CHECK(after(use_value) == "value: clamp: operands[2]" + gone);
  CHECK(after(use_pullback) == no_pullback);
  CHECK(after([&](dropjit_value x) {
          applied(keeper, {x});
          give({x, kept});
        }) == "value: return: results[1]" + gone);
  CHECK(after([](dropjit_value x) { op("add", {x, 2}); }) ==
        "value: add: operands[1] is not a value, got 2");

  // Another compiled function has a separate trace, even if it is called from inside a body.
  CHECK_THAT(after([](dropjit_value x) { after([=](dropjit_value y) { op("add", {x, y}); }); }),
             ContainsSubstring("used outside the function"));
}

TEST_CASE("C tracing: a body's bad arguments are refused by name") {
  const auto with = [](const dropjit_setting& setting) {
    return after([&](dropjit_value x) { op("flip", {x}, {setting}); });
  };
  const std::int64_t axes[13] = {};
  CHECK(with({DROPJIT_SETTING_LIST, 1, axes}) == "ok");
  CHECK(with({DROPJIT_SETTING_LIST, -1, axes}) ==
        "value: flip: settings[0] has a negative length, -1");
  CHECK(with({DROPJIT_SETTING_LIST, 13, axes}) ==
        "value: flip: settings[0] has 13 integers, past the limit of 12");
  CHECK(with({DROPJIT_SETTING_LIST, 1}) == "value: flip: settings[0] is null");
  CHECK(with({DROPJIT_SETTING_STRING}) == "value: flip: settings[0] is null");
  CHECK(with({5}) == "value: flip: settings[0] has an unknown kind, 5");
  CHECK(with({.integer = 1}) ==
        "value: flip: settings[0] sets integer, which its kind, 0, does not use");
  CHECK_THAT(with({.list = axes}), ContainsSubstring("sets list or count"));
  CHECK_THAT(with({.string = ""}), ContainsSubstring("sets string"));
  CHECK(with(integer(0)) == "type: flip: setting 0 must be a list of integers, got an integer");

  const auto exp = [](const char* name, bool operands, std::int32_t count, std::int32_t capacity) {
    return after([&](dropjit_value x) {
      dropjit_value results[2];
      dropjit_apply(name, operands ? &x : nullptr, count, nullptr, 0, results, capacity, nullptr);
    });
  };
  CHECK(exp(nullptr, true, 1, 1) == "value: apply: name is null");
  CHECK(exp("exp", false, 1, 1) == "value: exp: operands is null");
  CHECK(exp("exp", true, -1, 1) == "value: exp: operands has a negative length, -1");
  CHECK(exp("exp", true, 1, -1) == "value: exp: results has a negative length, -1");
  CHECK(exp("exp", true, 1, 2) == "value: exp: results has a capacity of 2, but needs exactly 1");

  const View data = full({2}, 1);
  const CFunction pair = c_function(2, give);
  CHECK_THAT(after([&](dropjit_value) { constant({.tensor = data}); }),
             ContainsSubstring("pass a tensor as an argument"));
  CHECK(after([](dropjit_value x) { dropjit_constant(nullptr, &x); }) ==
        "value: constant: constant is null");
  CHECK(after([](dropjit_value x) { dropjit_value_type(x, nullptr); }) ==
        "value: value_type: type is null");
  CHECK(after([&](dropjit_value x) { applied(pair, {x}); }) ==
        "type: the function takes 2 arguments, got 1");
  CHECK(after([&](dropjit_value x) { applied(pair, {x, 0}); }) ==
        "value: apply_function: arguments[1] is not a value, got 0");
  CHECK(after([&](dropjit_value x) { dropjit_vjp(pair.get(), &x, 1, &x, 1, nullptr, nullptr); }) ==
        "value: vjp: pullback is null");
}

TEST_CASE("C tracing: a call's bad arguments are refused by name, and nothing is written") {
  const Handle handle;
  const CFunction identity = c_function(1, give);
  const dropjit_jit_options named{sizeof named, "copy"};
  dropjit_compiled* made = nullptr;
  REQUIRE(outcome(dropjit_jit(handle, identity.get(), &named, &made)) == "ok");
  const CCompiled compiled(made, dropjit_compiled_destroy);
  const View x = full({4}, 1);
  const View y = full({4}, 7);
  const dropjit_argument in{.tensor = x};

  CHECK(c_call(nullptr, {in}, {y}) == "value: call: compiled is null");
  CHECK(c_call(compiled, {in, {}}, {y}) == "value: call: arguments[1] is null");
  CHECK(c_call(compiled, {in}, {y, nullptr}) == "value: call: outputs[1] is null");
  CHECK(c_call(compiled, {in}, {}) == "type: copy: the function has 1 results, got 0 outputs");
  CHECK(c_call(compiled, {{4}}, {y}) == "value: call: arguments[0] has an unknown kind, 4");
  CHECK_THAT(c_call(compiled, {{.real = 0.5}}, {y}), ContainsSubstring("sets real"));
  CHECK_THAT(c_call(compiled, {{.integer = 1}}, {y}), ContainsSubstring("sets integer"));
  CHECK_THAT(c_call(compiled, {{DROPJIT_ARGUMENT_REAL, x}}, {y}), ContainsSubstring("sets tensor"));
  CHECK(c_call(compiled, std::vector(65, in), {y}) ==
        "value: call: arguments has 65 items, past the limit of 64");
  CHECK(outcome(dropjit_call(made, &in, -1, nullptr, 0, nullptr)) ==
        "value: call: arguments has a negative length, -1");
  const dropjit_call_options no_size{};
  CHECK_THAT(c_call(compiled, {in}, {y}, &no_size), ContainsSubstring("call: options.size"));
  CHECK(values(y.tensor) == Numbers(4, 7));

  std::size_t size = 0;
  REQUIRE(outcome(dropjit_program(made, &in, 1, nullptr, 0, &size)) == "ok");
  std::string text(size, '?');
  CHECK_THAT(outcome(dropjit_program(made, &in, 1, text.data(), size, nullptr)),
             ContainsSubstring("needs at least " + std::to_string(size + 1)));
  CHECK(text == std::string(size, '?'));
  CHECK(outcome(dropjit_operation_names(nullptr, 9, &size)) ==
        "value: operation_names: text is null");

  CHECK(outcome(dropjit_jit(nullptr, identity.get(), nullptr, &made)) ==
        "value: jit: runtime is null");
  CHECK(made == nullptr);
  dropjit_function* function = nullptr;
  CHECK(outcome(dropjit_load(nullptr, 9, &function)) == "value: load: text is null");
  CHECK(outcome(dropjit_function_create(nullptr, 1, nullptr, nullptr, &function)) ==
        "value: function_create: body is null");
  const auto batch = [&](const dropjit_vmap_options& options) {
    return outcome(dropjit_vmap(identity.get(), &options, &function));
  };
  CHECK(batch({.size = sizeof(dropjit_vmap_options), .randomness = 3}) ==
        "value: vmap: there is no randomness number 3");
  CHECK(batch({.size = sizeof(dropjit_vmap_options), .out_dims_count = 1}) ==
        "value: vmap: options.out_dims is null");
}

}  // namespace test
