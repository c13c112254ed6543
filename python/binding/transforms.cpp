#include "transforms.hpp"

#include <dropjit/program.hpp>
#include <dropjit/recording.hpp>
#include <dropjit/transforms.hpp>

#include <variant>

#include "values.hpp"

namespace dropjit::python {
namespace {

using AxisList = std::vector<std::optional<int>>;

/// Wraps a Python function without owning it. That is safe, since no transform here outlives the
/// call that made it.
Function borrowed(nb::handle function) {
  return [function](const Values& arguments) { return trace(function, arguments); };
}

nb::list apply_vmap(nb::handle function, nb::handle arguments, AxisList in_dims,
                    std::variant<int, AxisList> out_dims, Randomness randomness,
                    std::optional<std::int64_t> batch_size) {
  VmapOptions options{.in_dims = std::move(in_dims),
                      .out_dims = std::visit([](auto& dims) { return BatchDims(dims); }, out_dims),
                      .randomness = randomness,
                      .batch_size = batch_size};
  return to_list(vmap(borrowed(function), std::move(options)).call(to_values(arguments)));
}

nb::tuple apply_vjp(nb::handle function, nb::handle primals) {
  Vjp result = vjp(borrowed(function), to_values(primals));
  return nb::make_tuple(to_list(result.outputs), std::move(result.pullback));
}

nb::tuple apply_jvp(nb::handle function, nb::handle primals, nb::handle tangents) {
  const Jvp result = jvp(borrowed(function), to_values(primals), to_values(tangents));
  return nb::make_tuple(to_list(result.outputs), to_list(result.tangents));
}

nb::list apply_grad(nb::handle function, nb::handle arguments, std::vector<int> argnums) {
  return to_list(grad(borrowed(function), std::move(argnums)).call(to_values(arguments)));
}

nb::list apply_saved_key(nb::handle saved, nb::handle function) {
  return to_list(with_saved_key(to_value(saved), borrowed(function)));
}

void bind_recording(nb::module_& module) {
  nb::class_<Recording>(module, "Recording")
      .def("__init__",
           [](Recording* self, nb::handle function, nb::handle arguments) {
             new (self) Recording(borrowed(function), to_values(arguments));
           })
      .def_static("types_of",
                  [](nb::handle arguments) { return Recording::types_of(to_values(arguments)); })
      .def("replay",
           [](const Recording& self, nb::handle arguments) {
             return to_list(self.replay(to_values(arguments)));
           })
      .def("retrace", [](const Recording& self,
                         nb::handle function) { return self.retrace(borrowed(function)); })
      .def("is_like", &Recording::is_like)
      .def("depends_on", &Recording::depends_on)
      .def("bytes", &Recording::bytes);
}

void bind_program(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def("__init__",
           [](Program* self, const nb::bytes& text) {
             new (self) Program(load({text.c_str(), text.size()}));
           })
      .def("__call__", [](const Program& self, nb::handle arguments) {
        return to_list(self(to_values(arguments)));
      });
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::class_<Function>(module, "Pullback").def("__call__", [](const Function& self, nb::handle of) {
    return to_list(self.call(to_values(of)));
  });
  nb::enum_<Randomness>(module, "Randomness")
      .value("error", Randomness::error)
      .value("same", Randomness::same)
      .value("different", Randomness::different);
  bind_recording(module);
  bind_program(module);
  module.def("vmap", apply_vmap);
  module.def("vjp", apply_vjp);
  module.def("jvp", apply_jvp);
  module.def("grad", apply_grad);
  module.def("with_saved_key", apply_saved_key, nb::arg("saved").none(), nb::arg("function"));
}

}  // namespace dropjit::python
