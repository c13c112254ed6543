// Compiled functions: calling them, and asking about a call.

#include "c/conversions.hpp"
#include "c/function_handle.hpp"
#include "c/lists.hpp"
#include "c/runtime.hpp"
#include "c/status.hpp"

/// The object behind a `dropjit_compiled*` handle.
struct dropjit_compiled {
  dropjit::Compiled compiled;
};

namespace dropjit::c {
namespace {

/// A call's arguments or outputs, read into an array on the stack. Only the elements in use are
/// constructed.
template <class T>
class CallList {
 public:
  template <class Given, class Read>
  CallList(const Parameter& parameter, const Given* given, std::int32_t count, const Read& read)
      : CallList() {
    if (count > static_cast<int>(max_arguments)) {
      fail("{} has {} items, past the limit of {}", to_string(parameter), count, max_arguments);
    }
    for (const Given& item : read_list(parameter, given, count)) {
      new (&items_[size_]) T(read(parameter[size_], item));
      ++size_;
    }
  }
  ~CallList() { std::destroy_n(items_, size_); }
  CallList(const CallList&) = delete;
  CallList& operator=(const CallList&) = delete;

  operator ListView<T>() const { return std::span<const T>(items_, size_); }

 private:
  /// The public constructor delegates to this one, so that the destructor runs even if reading an
  /// item throws.
  CallList() {}

  std::size_t size_ = 0;
  union {
    T items_[max_arguments];
  };
};

CallList<Argument> read_arguments(std::string_view function, const dropjit_argument* arguments,
                                  std::int32_t count) {
  return {{function, "arguments"}, arguments, count, read_argument};
}

/// Like `read_arguments`, for queries that need only dtypes and shapes. A tensor's `data` may be
/// null, so that a host can ask before it has allocated any memory.
CallList<Argument> read_argument_types(std::string_view function, const dropjit_argument* arguments,
                                       std::int32_t count) {
  const auto read = [](const Parameter& parameter, dropjit_argument argument) {
    // Stands in for null data. Only a single key's data is ever read here, so it is large enough.
    static dropjit_key unread{};
    if (argument.tensor == nullptr || argument.tensor->data != nullptr) {
      return read_argument(parameter, argument);
    }
    dropjit_tensor stand_in = *argument.tensor;
    stand_in.data = &unread;
    stand_in.strides = nullptr;
    stand_in.byte_offset = 0;
    argument.tensor = &stand_in;
    return read_argument(parameter, argument);
  };
  return {{function, "arguments"}, arguments, count, read};
}

CallList<Tensor> read_outputs(std::string_view function, const dropjit_tensor* const* outputs,
                              std::int32_t count) {
  return {{function, "outputs"}, outputs, count, read_tensor};
}

const Compiled& read_compiled(std::string_view function, const dropjit_compiled* compiled) {
  return required({function, "compiled"}, compiled).compiled;
}

CallOptions call_options(std::string_view function, const dropjit_call_options* options) {
  return {.stream = read_options(function, options).stream};
}

}  // namespace
}  // namespace dropjit::c

dropjit_status dropjit_jit(dropjit_runtime* runtime, const dropjit_function* function,
                           const dropjit_jit_options* options, dropjit_compiled** compiled) {
  using namespace dropjit::c;
  return guarded([&] {
    required({"jit", "compiled"}, compiled) = nullptr;
    const dropjit::Runtime& owner = required({"jit", "runtime"}, runtime).runtime();
    dropjit::JitOptions chosen;
    if (const char* name = read_options("jit", options).name) chosen.name = name;
    *compiled =
        new dropjit_compiled{owner.jit(required({"jit", "function"}, function).function, chosen)};
  });
}

void dropjit_compiled_destroy(dropjit_compiled* compiled) { delete compiled; }

dropjit_status dropjit_call(const dropjit_compiled* compiled, const dropjit_argument* arguments,
                            int32_t argument_count, const dropjit_tensor* const* outputs,
                            int32_t output_count, const dropjit_call_options* options) {
  using namespace dropjit::c;
  return guarded([&] {
    const dropjit::Compiled& function = read_compiled("call", compiled);
    const auto given = read_arguments("call", arguments, argument_count);
    const auto written = read_outputs("call", outputs, output_count);
    function.call_into(written, given, call_options("call", options));
  });
}

dropjit_status dropjit_prepare(const dropjit_compiled* compiled, const dropjit_argument* arguments,
                               int32_t argument_count, const dropjit_tensor* const* outputs,
                               int32_t output_count, const dropjit_call_options* options) {
  using namespace dropjit::c;
  return guarded([&] {
    const dropjit::Compiled& function = read_compiled("prepare", compiled);
    const auto given = read_arguments("prepare", arguments, argument_count);
    const auto written = read_outputs("prepare", outputs, output_count);
    // Without outputs, C++ would prepare a call that allocates its results, which C cannot make.
    if (output_count == 0) fail("prepare: it needs the call's outputs, got none");
    function.prepare(given, written, call_options("prepare", options));
  });
}

dropjit_status dropjit_result_types(const dropjit_compiled* compiled,
                                    const dropjit_argument* arguments, int32_t argument_count,
                                    dropjit_type* types, int32_t capacity, int32_t* count) {
  using namespace dropjit::c;
  constexpr std::string_view name = "result_types";
  return guarded([&] {
    const dropjit::Compiled& function = read_compiled(name, compiled);
    const auto given = read_argument_types(name, arguments, argument_count);
    std::vector<dropjit_type> described;
    for (const auto& [dtype, shape] : function.result_types(given)) {
      described.push_back(describe_type(dtype, shape));
    }
    if (types == nullptr && capacity == 0 && count != nullptr) {
      *count = static_cast<int32_t>(described.size());
    } else {
      Room<dropjit_type>{types, capacity, count}.write({name, "types"}, described);
    }
  });
}

dropjit_status dropjit_program(const dropjit_compiled* compiled, const dropjit_argument* arguments,
                               int32_t argument_count, char* text, size_t capacity,
                               size_t* length) {
  using namespace dropjit::c;
  return guarded([&] {
    const dropjit::Compiled& function = read_compiled("program", compiled);
    const auto given = read_argument_types("program", arguments, argument_count);
    write_text("program", function.program(given), text, capacity, length);
  });
}
