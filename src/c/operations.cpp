// The C functions that run one operation. Each builds its call's arguments on the stack.

#include "c/arguments.hpp"
#include "c/option_checks.hpp"
#include "c/runtime.hpp"
#include "c/settings.hpp"
#include "c/status.hpp"

namespace dropjit::c {
namespace {

/// One call of an operation.
class Invocation {
 public:
  Invocation(Operation operation, dropjit_runtime* runtime, const dropjit_options* options)
      : operation_(operation),
        compiled_(required({name_of(operation), "runtime"}, runtime).compiled(operation)),
        options_(read_options(name_of(operation), options)) {}

  Tensor tensor(std::string_view name, const dropjit_tensor* given) const {
    return read_tensor({name_of(operation_), name}, given);
  }

  /// The call's key or array of keys.
  Argument key(std::string_view name, const dropjit_tensor* given) {
    if (const std::optional<Key> plain = read_plain_key(given)) return *plain;
    return keys_.emplace(tensor(name, given));
  }

  /// `p`, or the tensor that takes its place.
  Argument probability(double p) {
    if (options_.p == nullptr) return p;
    return p_.emplace(tensor("options.p", options_.p));
  }

  /// Checks the options, and then runs or prepares the call. For `choice`, see `Configuration`.
  void run(Arguments arguments, Outputs outputs, std::int64_t choice = 0) const {
    const Argument& last = arguments.back();
    const bool ends_in_scalar = last.tensor() == nullptr && last.dtype() == DType::float64;
    check_options(operation_, choice, options_, arguments.size() - (ends_in_scalar ? 1 : 0),
                  outputs.size());
    const SettingsList list(choice, options_);
    const CallOptions where{.stream = options_.stream};
    if (options_.prepare != 0) return compiled_.prepare(list.settings(), arguments, outputs, where);
    compiled_.call_into(list.settings(), outputs, arguments, where);
  }

 private:
  Operation operation_;
  const Configurable& compiled_;
  dropjit_options options_;
  std::optional<Tensor> keys_;
  std::optional<Tensor> p_;
};

}  // namespace
}  // namespace dropjit::c

using dropjit::c::guarded;
using dropjit::c::Invocation;
using dropjit::c::Operation;

dropjit_status dropjit_dropout(dropjit_runtime* runtime, dropjit_variant variant,
                               const dropjit_tensor* key, const dropjit_tensor* x, double p,
                               const dropjit_tensor* y, const dropjit_options* options) {
  return guarded([&] {
    Invocation call(Operation::dropout, runtime, options);
    call.run({call.key("key", key), call.tensor("x", x), call.probability(p)}, call.tensor("y", y),
             variant);
  });
}

dropjit_status dropjit_dropout_backward(dropjit_runtime* runtime, dropjit_variant variant,
                                        const dropjit_tensor* key, const dropjit_tensor* grad_y,
                                        double p, const dropjit_tensor* grad_x,
                                        const dropjit_options* options) {
  return guarded([&] {
    Invocation call(Operation::dropout_backward, runtime, options);
    call.run({call.key("key", key), call.tensor("grad_y", grad_y), call.probability(p)},
             call.tensor("grad_x", grad_x), variant);
  });
}

dropjit_status dropjit_native_dropout(dropjit_runtime* runtime, const dropjit_tensor* key,
                                      const dropjit_tensor* x, double p, const dropjit_tensor* y,
                                      const dropjit_tensor* mask, const dropjit_options* options) {
  return guarded([&] {
    Invocation call(Operation::native_dropout, runtime, options);
    call.run({call.key("key", key), call.tensor("x", x), call.probability(p)},
             {call.tensor("y", y), call.tensor("mask", mask)});
  });
}

dropjit_status dropjit_native_dropout_backward(dropjit_runtime* runtime,
                                               const dropjit_tensor* grad_y,
                                               const dropjit_tensor* mask, double scale,
                                               const dropjit_tensor* grad_x,
                                               const dropjit_options* options) {
  return guarded([&] {
    const Invocation call(Operation::native_dropout_backward, runtime, options);
    call.run({call.tensor("grad_y", grad_y), call.tensor("mask", mask), scale},
             call.tensor("grad_x", grad_x));
  });
}

dropjit_status dropjit_pure_dropout(dropjit_runtime* runtime, const dropjit_tensor* generator,
                                    const dropjit_tensor* x, double p, const dropjit_tensor* y,
                                    const dropjit_tensor* next, const dropjit_options* options) {
  return guarded([&] {
    Invocation call(Operation::pure_dropout, runtime, options);
    if (generator == nullptr && next == nullptr) {
      return call.run({call.tensor("x", x), call.probability(p)}, call.tensor("y", y));
    }
    call.run({call.key("generator", generator), call.tensor("x", x), call.probability(p)},
             {call.tensor("y", y), call.tensor("next", next)});
  });
}

dropjit_status dropjit_to(dropjit_runtime* runtime, const dropjit_tensor* x,
                          const dropjit_tensor* y, const dropjit_options* options) {
  return guarded([&] {
    const Invocation call(Operation::to, runtime, options);
    const dropjit::Tensor output = call.tensor("y", y);
    call.run({call.tensor("x", x)}, output, static_cast<int64_t>(output.dtype()));
  });
}

dropjit_status dropjit_fold_in_tensor(dropjit_runtime* runtime, const dropjit_tensor* key,
                                      const dropjit_tensor* data, const dropjit_tensor* folded,
                                      const dropjit_options* options) {
  return guarded([&] {
    Invocation call(Operation::fold_in, runtime, options);
    call.run({call.key("key", key), call.tensor("data", data)}, call.tensor("folded", folded));
  });
}

dropjit_status dropjit_split_tensor(dropjit_runtime* runtime, const dropjit_tensor* key,
                                    int64_t count, const dropjit_tensor* keys,
                                    const dropjit_options* options) {
  return guarded([&] {
    Invocation call(Operation::split, runtime, options);
    call.run({call.key("key", key)}, call.tensor("keys", keys), count);
  });
}
