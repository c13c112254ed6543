#include "jit/program/reader.hpp"

#include <dropjit/compiled.hpp>
#include <dropjit/program.hpp>
#include <dropjit/registry.hpp>

#include <algorithm>
#include <array>
#include <map>

#include "jit/graph/trace.hpp"
#include "jit/graph/verify.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/program/literals.hpp"
#include "jit/program/scanner.hpp"
#include "jit/program/signatures.hpp"
#include "jit/program/syntax.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The labels that a parameter may keep. A label becomes a variable's name in a kernel's source, so
/// untrusted text must not be able to choose it freely.
constexpr std::array<std::string_view, 13> parameter_labels = {
    "alpha", "beta",  "data",  "diagonal", "eps",       "key",   "negative_slope",
    "p",     "scale", "start", "step",     "threshold", "window"};

/// The entry of `known` that equals `word`, or else `otherwise`. Unlike `word`, either outlives the
/// program's text. Labels do not affect results, so replacing an unknown label is harmless.
template <class Labels>
std::string_view own_label(const Labels& known, std::string_view word, std::string_view otherwise) {
  const auto found = std::ranges::find(known, word);
  return found != known.end() ? std::string_view(*found) : otherwise;
}

Values read_pointwise(const Statement& statement) {
  const Shape& shape = statement.types[0].shape;
  for (const Value& operand : statement.operands) {
    if (operand.shape() == shape) continue;
    fail("{}: each operand must have the result's shape {}, got {}", statement.primitive.name,
         shape, operand.shape());
  }
  return {statement.record()};
}

class Reader {
 public:
  explicit Reader(Scanner& scanner) : in_(scanner) {}

  std::shared_ptr<const Graph> read() {
    read_heading();
    for (start_line(); in_.accept("batching"); start_line()) read_batching();
    for (; !in_.accept("return"); start_line()) read_statement();
    const Values results = read_operands();
    if (results.size() > max_arguments) {
      fail("{} results are past the limit of {}", results.size(), max_arguments);
    }
    start_line();
    in_.expect("end");
    in_.expect_line_end();
    if (in_.next_line()) in_.refuse("nothing after 'end'");
    return trace_.finish(results);
  }

 private:
  /// Expects the end of the current line, and moves to the next. Throws if there is no next line.
  void start_line() {
    in_.expect_line_end();
    if (!in_.next_line()) fail("the text is cut short: its last line must be 'end'");
  }

  void read_heading() {
    if (!in_.next_line()) fail("the text is empty");
    if (!in_.accept("dropjit") || !in_.accept("program")) {
      in_.refuse(text("a program's text, which starts with 'dropjit program {}'", program_format));
    }
    const auto format = read_number<std::int64_t>();
    if (format > program_format) {
      fail("format {} is newer than the format {} of dropjit " DROPJIT_VERSION ": upgrade dropjit",
           format, program_format);
    }
    if (format < 1) fail("there is no format {}", format);
  }

  /// A `batching` line is copied into the comment at the top of each kernel's source, so its length
  /// and its characters are restricted.
  void read_batching() {
    const std::string_view line = in_.quoted();
    if (++batching_lines_ > max_batching_lines || line.size() > max_batching_length) {
      fail("batching is past the limit of {} lines of {} bytes", max_batching_lines,
           max_batching_length);
    }
    const std::size_t odd = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_ (),=-");
    if (odd != line.npos) fail("batching may not hold {}", shown(line.substr(odd, 1)));
    trace_.describe_batching(std::string(line));
  }

  void read_statement() {
    if (!in_.sees_value_name()) in_.refuse("a value such as %1, or 'return'");
    std::vector<std::string_view> names;
    do {
      if (names.size() == max_arguments) in_.refuse("'='");
      names.push_back(in_.value_name());
    } while (in_.accept(","));
    in_.expect("=");
    const std::string_view operation = in_.word("an operation");
    const Form* form = find_form(operation);
    const Values results = form != nullptr ? read_application(*form) : Values{read_leaf(operation)};
    if (results.size() != names.size()) {
      fail("{}: expected {} result names, got {}", operation, results.size(), names.size());
    }
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (!values_.emplace(names[index], results[index]).second) {
        fail("{} is defined twice", shown(names[index]));
      }
    }
    if (values_.size() > max_nodes) fail("the program is past the limit of {} values", max_nodes);
  }

  Values read_application(const Form& form) {
    Statement statement{form.primitive, read_operands(), read_attributes(form), {}};
    in_.expect(":");
    do {
      if (statement.types.size() == max_arguments) in_.expect_line_end();
      statement.types.push_back(read_type());
    } while (in_.accept(","));
    check_signature(form.signature, statement);

    Values results = (form.reader != nullptr ? form.reader : read_pointwise)(statement);
    for (std::size_t index = 0; index < results.size(); ++index) {
      const Type& stated = statement.types[index];
      const Type found = type_of(results[index]);
      if (found.dtype == stated.dtype && found.shape == stated.shape) continue;
      fail("{}: it gives {}, not {}", form.primitive.name, spelling_of(found), spelling_of(stated));
    }
    return results;
  }

  Values read_operands() {
    Values operands;
    if (!in_.sees_value_name()) return operands;
    do {
      if (operands.size() == max_nodes) fail("the line is past the limit of {} values", max_nodes);
      const std::string_view name = in_.value_name();
      const auto found = values_.find(name);
      if (found == values_.end()) fail("{} is not defined above this line", shown(name));
      operands.push_back(found->second);
    } while (in_.accept(","));
    return operands;
  }

  Attributes read_attributes(const Form& form) {
    Attributes attributes;
    for (const auto& [name, place, index] : fields_of(form)) {
      expect_attribute(name);
      switch (place) {
        case Field::Place::all_dims: attributes.dims = read_dims(); break;
        case Field::Place::dim: attributes.dims.push_back(read_number<std::int64_t>()); break;
        case Field::Place::word: attributes.words.at(index) = read_number<std::uint64_t>(); break;
      }
    }
    if (names_operation(form.primitive)) {
      static const auto& operations = *new std::vector(operation_names());
      expect_attribute("for");
      attributes.label = own_label(operations, in_.word("an operation"), form.primitive.name);
    }
    return attributes;
  }

  /// Reads a node that has no operands.
  Value read_leaf(std::string_view operation) {
    if (operation == "input") return read_input();
    if (operation == "position") return read_position();
    if (operation == "captured") {
      const std::string_view digits = in_.quoted();
      return Value(read_elements(tensor_type(read_tensor_type(operation)), digits));
    }
    if (operation == "constant") {
      const std::string_view word = in_.word("a number");
      const DType dtype = read_number_type(operation);
      return constant(dtype, read_scalar(dtype, word));
    }
    if (operation == "parameter") return read_parameter();
    fail("there is no operation {} in dropjit " DROPJIT_VERSION, shown(operation));
  }

  Value read_input() {
    if (++inputs_ > max_arguments) fail("the inputs are past the limit of {}", max_arguments);
    in_.expect(":");
    const Type type = read_type();
    if (type.weak) require_host_dtype("input", type);
    return trace_.input(type);
  }

  Value read_position() {
    expect_attribute("strides");
    const Strides strides = read_dims();
    const Type type = read_tensor_type("position");
    if (type.dtype != DType::int64) fail("position: it gives int64, not {}", spelling_of(type));
    if (!positions_fit(type.shape, strides)) {
      fail("position: strides {} do not suit shape {}", strides, type.shape);
    }
    return iota(type.shape, strides);
  }

  Value read_parameter() {
    const std::string_view label = own_label(parameter_labels, in_.word("a name"), "parameter");
    in_.expect("=");
    if (!in_.accept("[")) {
      const std::string_view word = in_.word("a number or a key");
      const DType dtype = read_number_type("parameter");
      return parameter({.dtype = dtype, .weak = true}, {read_scalar(dtype, word), 0}, label);
    }
    const auto seed = read_number<std::uint64_t>();
    in_.expect(",");
    const auto offset = read_number<std::uint64_t>();
    in_.expect("]");
    const Type type = read_tensor_type("parameter");
    if (!is_key(type.dtype) || !type.shape.empty()) {
      fail("parameter: a pair of words is a key, so its type cannot be {}", spelling_of(type));
    }
    return parameter(type, {seed, offset}, label);
  }

  static void require_host_dtype(std::string_view operation, const Type& type) {
    const DType dtype = type.dtype;
    if (type.weak &&
        (dtype == DType::float64 || dtype == DType::int64 || dtype == DType::boolean)) {
      return;
    }
    fail("{}: expected a float64, int64 or bool number, got {}", operation, spelling_of(type));
  }

  DType read_number_type(std::string_view operation) {
    in_.expect(":");
    const Type type = read_type();
    require_host_dtype(operation, type);
    return type.dtype;
  }

  Type read_tensor_type(std::string_view operation) {
    in_.expect(":");
    const Type type = read_type();
    if (type.weak) fail("{}: expected a shape, got {}", operation, spelling_of(type));
    return type;
  }

  Type read_type() {
    const std::string_view word = in_.word("a dtype");
    const auto facts = std::ranges::find_if(
        all_dtypes, [&](const DTypeFacts& each) { return spelling_of(each.dtype) == word; });
    if (facts == all_dtypes.end()) fail("there is no dtype {}", shown(word));
    if (!is_key(facts->dtype) && in_.accept("number")) return {.dtype = facts->dtype, .weak = true};
    const Type type{facts->dtype, read_dims()};
    byte_count(type.dtype, tensor_type(type).shape);  // Refuses a size that overflows.
    return type;
  }

  Dims read_dims() {
    Dims dims;
    in_.expect("[");
    if (in_.accept("]")) return dims;
    do {
      if (dims.size() == max_rank) fail("the rank is past the limit of {}", max_rank);
      dims.push_back(read_number<std::int64_t>());
    } while (in_.accept(","));
    in_.expect("]");
    return dims;
  }

  template <class Integer>
  Integer read_number() {
    return number_in<Integer>(in_.word("an integer"));
  }

  void expect_attribute(std::string_view name) {
    in_.expect(name);
    in_.expect("=");
  }

  Scanner& in_;
  Trace trace_{Trace::Kind::root};
  std::map<std::string_view, Value> values_;
  std::size_t inputs_ = 0;
  std::size_t batching_lines_ = 0;
};

}  // namespace

std::shared_ptr<const Graph> read_program(std::string_view text) {
  if (text.size() > max_program_bytes) {
    fail("load: the text's {} bytes are past the limit of {} MiB", text.size(),
         max_program_bytes >> 20);
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail("load: line 1: the text is in UTF-16: save it as UTF-8");
  }
  const DefaultFloatMode float_mode;
  Scanner scanner(text);
  const auto placed = [&](const Error& error) {
    const std::size_t line = std::max<std::size_t>(scanner.line_number(), 1);
    return ValueError(jit::text("load: line {}: {}", line, error.what()));
  };
  try {
    std::shared_ptr<const Graph> graph = Reader(scanner).read();
    verify(*graph);
    return graph;
  } catch (const ValueError& error) {
    throw placed(error);
  } catch (const TypeError& error) {
    throw placed(error);
  }
}

}  // namespace dropjit::jit
