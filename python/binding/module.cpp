// dropjit._core: the library's public API for flat lists of arrays. python/dropjit wraps it.

#include <dropjit/error.hpp>
#include <dropjit/machine.hpp>

#include "compiled.hpp"
#include "numpy.hpp"
#include "operations.hpp"
#include "pytorch.hpp"
#include "transforms.hpp"
#include "values.hpp"
#include "xla_handler.hpp"

NB_MODULE(_core, module) {
  using namespace dropjit::python;

  // A daemon thread or another library's cache may still hold this module's objects at exit, which
  // is not a leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const dropjit::Error&) {
      raise_current_exception();
    }
  });

  numpy::initialize();
  bind_values(module);
  bind_operations(module);
  bind_transforms(module);
  bind_compiled(module);
  xla::bind_handlers(module);
  module.def("digest", numpy::digest);
  module.def("advise_huge_pages", pytorch::advise_huge_pages);
  module.def("add_site_packages", [](const nb::bytes& folder) {
    dropjit::add_site_packages({folder.c_str(), folder.size()});
  });
  module.attr("__version__") = DROPJIT_VERSION;
  module.def(
      "is_operand",
      [](nb::handle object) {
        return nb::isinstance<dropjit::Value>(object) || kind_of(object) != Kind::none ||
               read_scalar(object);
      },
      nb::arg("object").none());
}
