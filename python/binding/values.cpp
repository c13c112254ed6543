#include "values.hpp"

#include <dropjit/operations.hpp>
#include <dropjit/registry.hpp>

#include "arrays.hpp"

namespace dropjit::python {
namespace {

thread_local int running_traces = 0;

Value constant_of(const Argument& scalar) {
  const std::uint64_t bits = scalar.words()[0];
  if (scalar.dtype() == DType::float64) return std::bit_cast<double>(bits);
  if (scalar.dtype() == DType::boolean) return bits != 0;
  return static_cast<std::int64_t>(bits);
}

std::optional<Value> read_value(nb::handle operand) {
  if (nb::isinstance<Value>(operand)) return nb::cast<Value>(operand);
  if (const std::optional<Argument> scalar = read_scalar(operand)) return constant_of(*scalar);
  const Kind kind = kind_of(operand);
  if (kind == Kind::none) return std::nullopt;
  const Tensor view = view_of(operand, kind, Lifetime::capture);
  static Imported note("dropjit._captures", "note");
  invoke(note.get(), operand);
  return Value(view);
}

struct Operator {
  const char* name;
  const char* reflected;  ///< Null for comparisons, which Python mirrors by itself.
  const char* operation;
};

constexpr std::array<Operator, 14> operators = {{
    {"__add__", "__radd__", "add"},
    {"__sub__", "__rsub__", "subtract"},
    {"__mul__", "__rmul__", "multiply"},
    {"__truediv__", "__rtruediv__", "divide"},
    {"__pow__", "__rpow__", "pow"},
    {"__and__", "__rand__", "bitwise_and"},
    {"__or__", "__ror__", "bitwise_or"},
    {"__xor__", "__rxor__", "bitwise_xor"},
    {"__eq__", nullptr, "equal"},
    {"__ne__", nullptr, "not_equal"},
    {"__lt__", nullptr, "less"},
    {"__le__", nullptr, "less_equal"},
    {"__gt__", nullptr, "greater"},
    {"__ge__", nullptr, "greater_equal"},
}};

void bind_operator(nb::class_<Value>& type, const Operator& binary, bool reflected) {
  type.def(
      reflected ? binary.reflected : binary.name,
      [operation = binary.operation, reflected](const Value& self,
                                                nb::handle operand) -> nb::object {
        const std::optional<Value> other = read_value(operand);
        if (!other) return nb::not_implemented();
        return nb::cast(
            apply_operation(operation, reflected ? Values{*other, self} : Values{self, *other})[0]);
      },
      nb::arg("other").none());
}

nb::object dtype_of_value(const Value& value) {
  static Imported name_type("dropjit._dtypes", "DTypeName");
  return invoke(name_type.get(), nb::str(to_string(value.dtype()).c_str()));
}

std::int64_t first_extent(const Value& value) {
  if (value.rank() == 0) throw TypeError("a value of rank 0 has no length");
  return value.shape()[0];
}

}  // namespace

bool is_tracing() { return running_traces > 0; }

Values trace(nb::handle function, const Values& arguments) {
  struct Running {
    Running() { ++running_traces; }
    ~Running() { --running_traces; }
  } const running;
  return to_values(invoke(function, to_list(arguments)));
}

Value to_value(nb::handle operand) {
  if (std::optional<Value> value = read_value(operand)) return *value;
  throw TypeError("expected an array, a number or a traced value, got " + class_name(operand));
}

Values to_values(nb::handle operands) {
  Values values;
  for (const nb::handle operand : operands) values.push_back(to_value(operand));
  return values;
}

nb::list to_list(const Values& values) {
  nb::list list;
  for (const Value& value : values) list.append(value.defined() ? nb::cast(value) : nb::none());
  return list;
}

// Indexing and the methods are in _methods.py.
void bind_values(nb::module_& module) {
  nb::class_<Value> type(module, "Value",
                         "An array inside a function that is being traced: a dtype and a shape.");
  type.def_prop_ro("dtype", dtype_of_value)
      .def_prop_ro("shape", [](const Value& self) { return to_tuple(self.shape()); })
      .def_prop_ro("ndim", &Value::rank)
      .def("__len__", first_extent)
      .def("__iter__",
           [](const Value& self) {
             Values slices(first_extent(self));
             for (std::size_t index = 0; index < slices.size(); ++index) {
               slices[index] = self[static_cast<std::int64_t>(index)];
             }
             return nb::iter(to_list(slices));
           })
      .def("__neg__", [](const Value& self) { return -self; })
      .def("__invert__", [](const Value& self) { return ~self; })
      .def("__abs__", [](const Value& self) { return abs(self); })
      .def("__repr__", [](const Value& self) {
        return "Value(" + to_string(self.dtype()) + to_string(self.shape()) + ")";
      });
  for (const Operator& binary : operators) {
    bind_operator(type, binary, false);
    if (binary.reflected != nullptr) bind_operator(type, binary, true);
  }
  for (const char* conversion : {"__bool__", "__float__", "__int__", "__array__"}) {
    type.def(conversion, [](const Value&, const nb::args&, const nb::kwargs&) {
      throw TypeError(
          "a traced value has no data yet: use dropjit's operations on it, such as where, or let "
          "the function capture the number instead of taking it as an argument");
    });
  }
  type.attr("__array_ufunc__") = nb::none();  // NumPy then lets `Value` handle `array + value`.
  type.def_static("__torch_function__", [](const nb::args& call, const nb::kwargs&) {
    static Imported refusal("dropjit._pytorch", "why_not_on_values");
    throw_if_refused(invoke(refusal.get(), nb::object(call[0])));
  });

  nb::class_<SavedKey>(module, "SavedKey", "Keys that `save_key` sealed for `with_saved_key`.")
      .def("__repr__", [](const SavedKey& self) {
        return "SavedKey(" + to_string(self.keys.shape()) + ", " + to_string(self.keys.device()) +
               ")";
      });

  module.def("is_tracing", is_tracing);
  module.def("to_values", [](nb::handle operands) { return to_list(to_values(operands)); });
}

}  // namespace dropjit::python
