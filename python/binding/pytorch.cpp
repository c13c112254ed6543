#include "pytorch.hpp"

#include <sys/mman.h>

#include "dlpack.hpp"

namespace dropjit::python::pytorch {
namespace {

/// A tensor type's table of DLPack functions, or null if it has no compatible table.
const DLPackExchangeAPI* exchange_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* table =
      static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), name));
  const bool is_usable = table->header.version.major == DLPACK_MAJOR_VERSION &&
                         table->dltensor_from_py_object_no_sync != nullptr;
  return is_usable ? table : nullptr;
}

/// The PyTorch objects that a warm call needs. They are looked up once, and never released.
struct Library {
  nb::handle tensor_type;
  nb::handle parameter_type;
  const DLPackExchangeAPI* exchange = nullptr;
  nb::handle is_neg;
  nb::handle is_grad_enabled;
  nb::handle get_num_threads;
  nb::handle requires_grad_name;
};

Library torch;

/// Fills in `torch`. Returns false until the process has imported PyTorch, or if PyTorch is too old
/// to have the DLPack table. Its tensors are then read like those of any other DLPack library.
bool find_library() {
  if (torch.exchange != nullptr) return true;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module || !nb::hasattr(module, "autograd") || !nb::hasattr(module, "nn")) return false;
  const nb::object type = module.attr("Tensor");
  const DLPackExchangeAPI* exchange = exchange_of(type);
  if (exchange == nullptr) return false;
  torch = {.tensor_type = type.inc_ref(),
           .parameter_type = nb::getattr(module.attr("nn"), "Parameter").release(),
           .exchange = exchange,
           .is_neg = nb::getattr(type, "is_neg").release(),
           .is_grad_enabled = nb::getattr(module, "is_grad_enabled").release(),
           .get_num_threads = nb::getattr(module, "get_num_threads").release(),
           .requires_grad_name = PyUnicode_InternFromString("requires_grad")};
  return true;
}

bool has_usual_type(nb::handle tensor) {
  return tensor.type().is(torch.tensor_type) || tensor.type().is(torch.parameter_type);
}

const DLPackExchangeAPI& exchange_for(nb::handle tensor) {
  if (has_usual_type(tensor)) return *torch.exchange;
  const DLPackExchangeAPI* own = exchange_of(tensor.type());
  return own != nullptr ? *own : *torch.exchange;
}

/// Whether forward-mode autograd is in use. It reads PyTorch's variable, to avoid a Python call.
bool has_dual_level() {
  static Imported module("dropjit._torch_internals", "DUAL_LEVEL_MODULE");
  static Imported name("dropjit._torch_internals", "DUAL_LEVEL_NAME");
  return nb::cast<int>(nb::getattr(module.get(), name.get())) >= 0;
}

/// A quick test that reading the tensor's memory directly loses nothing, such as a gradient. If it
/// fails, `why_unreadable` in _pytorch.py makes the full check.
bool is_plain(nb::handle tensor, Lifetime lifetime) {
  if (!has_usual_type(tensor)) return false;
  // Inside an autograd function, a tensor requires grad but grad mode is off.
  const bool loses_gradient =
      nb::getattr(tensor, torch.requires_grad_name).is(Py_True) &&
      (lifetime == Lifetime::capture || invoke(torch.is_grad_enabled).is(Py_True));
  return !loses_gradient && invoke(torch.is_neg, tensor).is(Py_False) && !has_dual_level();
}

}  // namespace

bool is_tensor(nb::handle object) {
  return find_library() &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(torch.tensor_type.ptr()));
}

Tensor view(nb::handle tensor, Lifetime lifetime) {
  static Imported refusal("dropjit._pytorch", "why_unreadable");
  const auto check_viewable = [&] {
    throw_if_refused(invoke(refusal.get(), tensor, nb::bool_(lifetime == Lifetime::capture)));
  };
  if (!is_plain(tensor, lifetime)) check_viewable();

  DLTensor described{};
  if (exchange_for(tensor).dltensor_from_py_object_no_sync(tensor.ptr(), &described) != 0) {
    const nb::python_error failure;
    check_viewable();  // For the usual causes, this throws a more helpful error.
    throw TypeError(std::string("PyTorch cannot export the tensor: ") +
                    nb::str(failure.value()).c_str());
  }
  ViewOptions options;
  // The alias from `detach` keeps the memory alive even if `tensor.data` is replaced.
  if (lifetime == Lifetime::capture) options.owner = keep_alive(invoke(tensor.attr("detach")));
  return dlpack::to_tensor(described, std::move(options));
}

nb::object wrap(Tensor&& result) {
  if (result.device().kind == DeviceKind::cuda) {
    static Imported on_storage("dropjit._pytorch", "on_storage");
    return invoke(on_storage.get(), kept_object(result.owner()),
                  nb::str(to_string(result.dtype()).c_str()), to_tuple(result.shape()));
  }

  struct Result : DLManagedTensorVersioned {
    Tensor tensor;
  };
  auto* managed = new Result{{}, std::move(result)};
  managed->version = {DLPACK_MAJOR_VERSION, 0};  // Nothing here needs a later minor version.
  managed->deleter = [](DLManagedTensorVersioned* self) { delete static_cast<Result*>(self); };
  managed->dl_tensor = dlpack::describe(managed->tensor);
  void* tensor = nullptr;
  if (torch.exchange->managed_tensor_to_py_object_no_sync(managed, &tensor) != 0) {
    throw nb::python_error();
  }
  return nb::steal(static_cast<PyObject*>(tensor));
}

void adopt_settings(nb::handle tensor, Device device, CallOptions& options) {
  if (device.kind == DeviceKind::cpu) {
    options.openmp_team = nb::cast<int>(invoke(torch.get_num_threads));
  } else if (exchange_for(tensor).current_work_stream(kDLCUDA, device.index, &options.stream) !=
             0) {
    throw nb::python_error();
  }
}

void mark_written(nb::handle tensor) {
  static Imported increment_version("torch.autograd.graph", "increment_version");
  invoke(increment_version.get(), tensor);
}

void advise_huge_pages(std::uintptr_t address, std::size_t bytes) {
  constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20;
  const std::uintptr_t begin = (address + huge_page - 1) / huge_page * huge_page;
  const std::uintptr_t end = (address + bytes) / huge_page * huge_page;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

std::shared_ptr<void> allocate(std::size_t bytes, Device device, void* /*stream*/) {
  static Imported new_storage("dropjit._pytorch", "new_storage");
  const HeldGil gil;
  nb::object storage = invoke(new_storage.get(), nb::int_(bytes), nb::int_(device.index));
  void* address = PyLong_AsVoidPtr(invoke(storage.attr("data_ptr")).ptr());
  return keep_alive(std::move(storage), address);
}

}  // namespace dropjit::python::pytorch
