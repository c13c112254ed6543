#include "operations.hpp"

#include <dropjit/dropjit.hpp>

#include <map>

#include "numpy.hpp"
#include "values.hpp"

namespace dropjit::python {
namespace {

/// One use of an operation. The Python wrappers have given each setting its proper type.
struct Use {
  nb::tuple operands;
  nb::tuple settings;

  Value operator[](std::size_t index) const { return to_value(operands[index]); }

  std::optional<Value> optional(std::size_t index) const {
    if (operands[index].is_none()) return std::nullopt;
    return (*this)[index];
  }

  bool has(std::size_t index) const { return !settings[index].is_none(); }
  bool flag(std::size_t index) const { return nb::cast<bool>(settings[index]); }
  std::string word(std::size_t index) const { return nb::cast<std::string>(settings[index]); }

  static std::int64_t to_integer(nb::handle number) {
    return static_cast<std::int64_t>(read_scalar(number)->words()[0]);
  }
  std::int64_t integer(std::size_t index) const { return to_integer(settings[index]); }

  Dims dims(std::size_t index) const {
    Dims values;
    for (const nb::handle value : nb::object(settings[index])) values.push_back(to_integer(value));
    return values;
  }

  std::optional<Dims> optional_dims(std::size_t index) const {
    return has(index) ? std::optional(dims(index)) : std::nullopt;
  }
};

using Recorder = Values (*)(const Use&);

template <Value (*Operation)(const Value&)>
Values unary(const Use& use) {
  return {Operation(use[0])};
}

template <Value (*Operation)(const Value&, const Value&)>
Values binary(const Use& use) {
  return {Operation(use[0], use[1])};
}

template <Value (*Operation)(const Value&, const Value&, const Value&)>
Values ternary(const Use& use) {
  return {Operation(use[0], use[1], use[2])};
}

template <Value (*Operation)(const Value&, const Value&, const Value&, bool)>
Values variant(const Use& use) {
  return {Operation(use[0], use[1], use[2], use.flag(0))};
}

template <Value (*OfAll)(const Value&), Value (*OfAxes)(const Value&, const Axes&, bool)>
Values reduction(const Use& use) {
  const Value x = use[0];
  if (use.has(0)) return {OfAxes(x, use.dims(0), use.flag(1))};
  const Value all = OfAll(x);
  return {use.flag(1) ? reshape(all, std::vector<std::int64_t>(x.rank(), 1)) : all};
}

template <Value (*Operation)(const Value&, int)>
Values along_axis(const Use& use) {
  return {Operation(use[0], static_cast<int>(use.integer(0)))};
}

DType dtype_named(const std::string& name) {
  std::string known;
  for (int number = 0; number <= static_cast<int>(DType::uint64); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (to_string(dtype) == name) return dtype;
    if (dtype != DType::uint64) known.append(known.empty() ? "" : ", ").append(to_string(dtype));
  }
  throw TypeError("to: dtype must be one of " + known + ", got '" + name + "'");
}

Values record_dropout(const Use& use) {
  return {dropout(use[0], use[1], use[2],
                  {.train = use.flag(0),
                   .mask_shape = use.optional_dims(1),
                   .global_shape = use.optional_dims(2),
                   .offset = use.optional_dims(3)})};
}

Values record_native_dropout(const Use& use) {
  const auto [y, mask] = native_dropout(use[0], use[1], use[2],
                                        use.has(0) ? std::optional(use.flag(0)) : std::nullopt);
  return {y, mask};
}

Values record_pure_dropout(const Use& use) {
  const auto [y, next] = pure_dropout(use.optional(0), use[1], use[2], use.flag(0));
  return {y, next.value_or(Value())};
}

Values record_gelu(const Use& use) {
  const std::string name = use.word(0);
  if (name != "none" && name != "tanh") {
    throw ValueError("gelu: approximate must be 'none' or 'tanh', got '" + name + "'");
  }
  return {gelu(use[0], name == "tanh" ? Approximate::tanh : Approximate::none)};
}

Values record_cast(const Use& use) {
  return {use.has(0) ? to(use[0], dtype_named(use.word(0))) : to(use[0], use[1])};
}

Values record_layer_norm(const Use& use) {
  return {layer_norm(use[0], use.optional(1), use.optional(2), use[3])};
}

Values record_rms_norm(const Use& use) {
  return {rms_norm(use[0], use.optional(1), use.optional(2))};
}

const std::map<std::string, Recorder>& recorders() {
  // Never destroyed: a daemon thread may be tracing while the process exits.
  static const auto* table = new std::map<std::string, Recorder>{
      {"dropout", record_dropout},
      {"native_dropout", record_native_dropout},
      {"pure_dropout", record_pure_dropout},
      {"feature_dropout", variant<feature_dropout>},
      {"dropout1d", variant<dropout1d>},
      {"dropout2d", variant<dropout2d>},
      {"dropout3d", variant<dropout3d>},
      {"alpha_dropout", variant<alpha_dropout>},
      {"feature_alpha_dropout", variant<feature_alpha_dropout>},
      {"native_dropout_backward", ternary<native_dropout_backward>},
      {"dropout_scale", unary<dropout_scale>},
      {"pack_mask", unary<pack_mask>},
      {"unpack_mask", [](const Use& use) { return Values{unpack_mask(use[0], use.integer(0))}; }},
      {"fold_in", binary<fold_in>},
      {"split", [](const Use& use) { return Values{split(use[0], use.integer(0))}; }},
      {"save_key", unary<save_key>},
      {"where", ternary<where>},
      {"minimum", binary<minimum>},
      {"maximum", binary<maximum>},
      {"clamp", ternary<clamp>},
      {"abs", unary<abs>},
      {"exp", unary<exp>},
      {"log", unary<log>},
      {"sqrt", unary<sqrt>},
      {"rsqrt", unary<rsqrt>},
      {"tanh", unary<tanh>},
      {"sigmoid", unary<sigmoid>},
      {"erf", unary<erf>},
      {"relu", unary<relu>},
      {"silu", unary<silu>},
      {"gelu", record_gelu},
      {"to", record_cast},
      {"broadcast_to", [](const Use& use) { return Values{broadcast_to(use[0], use.dims(0))}; }},
      {"reshape", [](const Use& use) { return Values{reshape(use[0], use.dims(0))}; }},
      {"permute", [](const Use& use) { return Values{permute(use[0], use.dims(0))}; }},
      {"sum", reduction<sum, sum>},
      {"mean", reduction<mean, mean>},
      {"max", reduction<max, max>},
      {"softmax", along_axis<softmax>},
      {"log_softmax", along_axis<log_softmax>},
      {"layer_norm", record_layer_norm},
      {"rms_norm", record_rms_norm},
  };
  return *table;
}

nb::object record(const std::string& name, nb::tuple operands, nb::tuple settings) {
  const nb::list results =
      to_list(recorders().at(name)({std::move(operands), std::move(settings)}));
  return results.size() == 1 ? nb::object(results[0]) : nb::tuple(results);
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("record", record);
  module.def("fold_on_host", [](std::uint64_t seed, std::uint64_t offset, std::uint64_t data) {
    const Key folded = fold_in(Key(seed, offset), data);
    return nb::make_tuple(folded.seed(), folded.offset());
  });
  module.def("split_on_host", [](std::uint64_t seed, std::uint64_t offset, nb::handle count) {
    return numpy::wrap(split(Key(seed, offset), Use::to_integer(count)));
  });
}

}  // namespace dropjit::python
