// A warm call goes from Python's call slot to the kernel and back without running any Python.

#include "compiled.hpp"

#include <dropjit/runtime.hpp>

#include "operands.hpp"
#include "pytorch.hpp"
#include "values.hpp"
#include "xla_handler.hpp"

namespace dropjit::python {
namespace {

/// The first runtime uses dropjit's allocator, and the second PyTorch's CUDA allocator. Each is
/// created on first use, under the GIL. Neither is destroyed: a daemon thread may be in a call at
/// exit.
std::array<const Runtime*, 2> runtimes{};

/// Runs Python's signal handlers, so that Ctrl-C ends a long compile.
void check_signals() {
  const HeldGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

const Runtime& runtime(bool pytorch_memory) {
  const Runtime*& slot = runtimes[pytorch_memory ? 1 : 0];
  if (slot == nullptr) {
    slot =
        new Runtime({.allocator = pytorch_memory ? pytorch::allocate : Allocator()}, check_signals);
  }
  return *slot;
}

/// How the function's results are nested. One array or a flat tuple is built here, and anything
/// else by `_rebuild` in Python.
enum class Returns : std::uint8_t { array, tuple, nested };

/// The native half of `dropjit.Compiled`. It holds no Python references: the Python function lives
/// in the instance's `__dict__`, where the garbage collector sees it.
struct NativeCompiled {
  JitOptions options;
  Returns returns = Returns::nested;
  bool has_captures = false;
  std::array<std::optional<Compiled>, 2> compiled{};
};

/// A trace holds the addresses of the arrays that it captured. This drops all of the function's
/// traces if one of those arrays has moved, or if too many are held.
void forget_stale_traces(nb::handle self, NativeCompiled& native) {
  const nb::object captures = nb::getattr(self, "_captures");
  if (invoke(nb::getattr(captures, "are_stale")).is(Py_False)) return;
  // Freeing a Python object may release the GIL, so reset the state before anything is freed.
  const auto stale = std::exchange(native.compiled, {});
  native.has_captures = false;
  PyDict_Clear(captures.ptr());
}

/// Returns a copy, since another thread may forget the traces while this call runs.
Compiled compiled_for(nb::handle self, const Operands& operands) {
  NativeCompiled& native = *nb::inst_ptr<NativeCompiled>(self);
  if (native.has_captures) forget_stale_traces(self, native);
  const bool pytorch_memory = operands.wants_pytorch_memory();
  std::optional<Compiled>& slot = native.compiled[pytorch_memory ? 1 : 0];
  if (!slot) {
    const auto body = [self](const Values& arguments) {
      const HeldGil gil;
      return trace(nb::getattr(self, "_trace"), arguments);
    };
    slot = runtime(pytorch_memory).jit(body, native.options);
  }
  return *slot;
}

/// Runs a call. `out` is an array, a tuple of arrays, or null. If an argument is neither an array
/// nor a number, this runs nothing and returns a null object.
nb::object run(nb::handle self, nb::handle arguments, PyObject* out) {
  const NativeCompiled& native = *nb::inst_ptr<NativeCompiled>(self);
  const nb::object outputs = out == nullptr       ? nb::object()
                             : PyTuple_Check(out) ? nb::borrow(out)
                                                  : checked(PyTuple_Pack(1, out));
  const Operands operands(native.options.name, arguments, outputs);
  if (!operands.is_flat()) return {};
  const Compiled compiled = compiled_for(self, operands);

  Tensors results;
  operands.before_run();
  {
    const ReleasedGil released;
    if (out != nullptr) {
      compiled.call_into(operands.outputs(), operands.arguments(), operands.options());
    } else {
      results = compiled.call(operands.arguments(), operands.options());
    }
  }
  operands.after_run();

  if (out != nullptr) return nb::borrow(out);
  if (native.returns == Returns::array) return operands.to_result(std::move(results[0]));
  nb::object arrays = checked(PyTuple_New(std::ssize(results)));
  for (std::size_t index = 0; index < results.size(); ++index) {
    PyTuple_SetItem(arrays.ptr(), static_cast<Py_ssize_t>(index),
                    operands.to_result(std::move(results[index])).release().ptr());
  }
  return native.returns == Returns::tuple ? arrays : invoke(nb::getattr(self, "_rebuild"), arrays);
}

/// Whether `out` is an array, or a tuple that holds no container.
bool is_flat_out(PyObject* out) {
  if (!PyTuple_Check(out)) return kind_of(out) != Kind::none;
  static Imported is_container("dropjit._tree", "is_container");
  for (const nb::handle item : nb::borrow<nb::tuple>(out)) {
    if (kind_of(item) == Kind::none && invoke(is_container.get(), item).is(Py_True)) return false;
  }
  return true;
}

PyObject* call(PyObject* self, PyObject* arguments, PyObject* keywords) try {
  if (!nb::inst_ready(self)) throw TypeError("a compiled function must come from dropjit.jit");
  PyObject* out = keywords != nullptr ? PyDict_GetItemString(keywords, "out") : nullptr;
  const bool has_others = keywords != nullptr && PyDict_Size(keywords) > (out != nullptr ? 1 : 0);
  if (out == Py_None) out = nullptr;
  const bool has_nested_out = out != nullptr && !is_flat_out(out);
  if (!has_others && !has_nested_out && !is_tracing()) {
    nb::object result = run(self, arguments, out);
    if (result.is_valid()) return result.release().ptr();
  }
  const nb::object general = nb::getattr(self, "_call_general");
  return parked_on_exit([&] { return PyObject_Call(general.ptr(), arguments, keywords); });
} catch (const std::exception&) {
  raise_current_exception();
  return nullptr;
}

/// Calls `question` with the compiled function and the operands, with the GIL released.
template <class Question>
auto ask(nb::handle self, const nb::tuple& arguments, const nb::tuple& outputs,
         const Question& question) {
  const Operands operands(nb::cast<const NativeCompiled&>(self).options.name, arguments, outputs);
  if (!operands.is_flat()) throw TypeError("an argument is neither an array nor a number");
  const Compiled compiled = compiled_for(self, operands);
  const ReleasedGil released;
  return question(compiled, operands);
}

Target target_named(const std::string& name) {
  if (name == "cpu") return Target::cpu();
  if (name == "cuda") return Target::cuda();
  return name.starts_with("sm_") ? Target::cuda(name) : Target::cpu(name);
}

void prepare(nb::handle self, const nb::tuple& arguments, const nb::tuple& outputs) {
  ask(self, arguments, outputs, [](const Compiled& compiled, const Operands& operands) {
    compiled.prepare(operands.arguments(), operands.outputs(), operands.options());
  });
}

std::string program(nb::handle self, const nb::tuple& arguments) {
  return ask(self, arguments, {}, [](const Compiled& compiled, const Operands& operands) {
    return compiled.program(operands.arguments());
  });
}

std::vector<std::string> source(nb::handle self, const nb::tuple& arguments,
                                const std::string& target) {
  return ask(self, arguments, {}, [&](const Compiled& compiled, const Operands& operands) {
    return compiled.source(operands.arguments(), target_named(target));
  });
}

nb::list build(nb::handle self, const nb::tuple& arguments, const std::string& target) {
  const auto question = [&](const Compiled& compiled, const Operands& operands) {
    return compiled.build(operands.arguments(), target_named(target));
  };
  nb::list binaries;
  for (const KernelImage& image : ask(self, arguments, {}, question)) {
    binaries.append(nb::bytes(image.binary.data(), image.binary.size()));
  }
  return binaries;
}

std::optional<Target> optional_target(const std::optional<std::string>& name) {
  return name ? std::optional(target_named(*name)) : std::nullopt;
}

std::string explain(nb::handle self, const nb::tuple& arguments, const nb::tuple& outputs,
                    const std::optional<std::string>& target) {
  return ask(self, arguments, outputs, [&](const Compiled& compiled, const Operands& operands) {
    return compiled.explain(operands.arguments(), operands.outputs(), optional_target(target));
  });
}

std::string dump(nb::handle self, Representation representation, const nb::tuple& arguments,
                 const nb::tuple& outputs, const std::optional<std::string>& target) {
  return ask(self, arguments, outputs, [&](const Compiled& compiled, const Operands& operands) {
    return compiled.dump(representation, operands.arguments(), operands.outputs(),
                         optional_target(target));
  });
}

nb::list result_types(nb::handle self, const nb::tuple& arguments) {
  const auto question = [](const Compiled& compiled, const Operands& operands) {
    return compiled.result_types(operands.arguments());
  };
  nb::list types;
  for (const auto& [dtype, shape] : ask(self, arguments, {}, question)) {
    types.append(nb::make_tuple(to_string(dtype), to_tuple(shape)));
  }
  return types;
}

nb::dict stats() {
  constexpr std::array<std::pair<const char*, std::uint64_t Stats::*>, 11> counters = {{
      {"traces", &Stats::traces},
      {"launches", &Stats::launches},
      {"compiles", &Stats::compiles},
      {"memory_hits", &Stats::memory_hits},
      {"disk_hits", &Stats::disk_hits},
      {"loaded_kernels", &Stats::loaded_kernels},
      {"evictions", &Stats::evictions},
      {"disk_writes", &Stats::disk_writes},
      {"disk_evictions", &Stats::disk_evictions},
      {"damaged_entries", &Stats::damaged_entries},
      {"disk_errors", &Stats::disk_errors},
  }};
  std::vector<Stats> all = xla::runtime_stats();
  if (runtimes[1] != nullptr) all.push_back(runtimes[1]->stats());
  all.push_back(runtime(false).stats());
  Stats sum;
  for (const Stats& each : all) {
    for (const auto& [name, counter] : counters) sum.*counter += each.*counter;
    if (!each.last_disk_error.empty()) sum.last_disk_error = each.last_disk_error;
  }
  nb::dict totals;
  for (const auto& [name, counter] : counters) totals[name] = sum.*counter;
  totals["last_disk_error"] = checked(PyUnicode_DecodeFSDefault(sum.last_disk_error.c_str()));
  return totals;
}

}  // namespace

void bind_compiled(nb::module_& module) {
  nb::enum_<Specialize>(module, "Specialize")
      .value("automatic", Specialize::automatic)
      .value("always", Specialize::always)
      .value("never", Specialize::never);
  nb::enum_<Representation>(module, "Representation")
      .value("graph", Representation::graph)
      .value("plan", Representation::plan)
      .value("kernel_ir", Representation::kernel_ir);
  nb::enum_<Returns>(module, "Returns")
      .value("array", Returns::array)
      .value("tuple", Returns::tuple)
      .value("nested", Returns::nested);

  static std::array<PyType_Slot, 2> slots = {{{Py_tp_call, reinterpret_cast<void*>(call)}, {}}};
  nb::class_<NativeCompiled>(module, "NativeCompiled", nb::type_slots(slots.data()))
      .def("__init__",
           [](NativeCompiled* self, std::string name, Specialize specialize, bool fuse) {
             new (self)
                 NativeCompiled{{.name = std::move(name), .specialize = specialize, .fuse = fuse}};
           })
      .def("_set_returns", [](NativeCompiled& self, Returns returns) { self.returns = returns; })
      .def("_watch_captures", [](NativeCompiled& self) { self.has_captures = true; })
      .def("_prepare", prepare)
      .def("_program", program)
      .def("_source", source)
      .def("_build", build)
      .def("_explain", explain)
      .def("_dump", dump)
      .def("_result_types", result_types);
  module.def("stats", stats, "The counters of what this process has traced, compiled and run.");
}

}  // namespace dropjit::python
