#include "pytorch.hpp"

#include <sys/mman.h>

#include "dlpack.hpp"

namespace dropjit::python::pytorch {
namespace {

// DLPack's DLManagedTensorVersioned and DLPackExchangeAPI. Debian 12's header predates both.
struct Managed {
  std::array<std::uint32_t, 2> version{1, 0};
  void* context = nullptr;
  void (*deleter)(Managed*) = nullptr;
  std::uint64_t flags = 0;
  nb::dlpack::dltensor described{};
};

struct Exchange {
  std::array<std::uint32_t, 2> version;
  const void* older;
  const void* allocator;
  const void* managed_from_object;
  int (*object_from_managed)(Managed*, PyObject**);
  int (*describe_object)(PyObject*, nb::dlpack::dltensor*);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

/// The table of a tensor type, or null if it has none that we can use.
const Exchange* exchange_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* table = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), name));
  return table->version[0] == 1 && table->describe_object != nullptr ? table : nullptr;
}

/// What a warm call needs of PyTorch. It is looked up once, and kept until the process ends.
struct Library {
  nb::handle tensor_type;
  const Exchange* exchange = nullptr;
  nb::handle is_neg;
  nb::handle get_num_threads;
  nb::handle forward_ad;
  nb::handle requires_grad_name;
  nb::handle current_level_name;
};

Library torch;

/// False until something has imported PyTorch. One too old for the table is a plain DLPack library.
bool find_library() {
  if (torch.exchange != nullptr) return true;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module || !nb::hasattr(module, "autograd")) return false;
  const nb::object type = module.attr("Tensor");
  const Exchange* exchange = exchange_of(type);
  if (exchange == nullptr) return false;
  torch = {.tensor_type = type.inc_ref(),
           .exchange = exchange,
           .is_neg = nb::getattr(type, "is_neg").release(),
           .get_num_threads = nb::getattr(module, "get_num_threads").release(),
           .forward_ad = nb::module_::import_("torch.autograd.forward_ad").release(),
           .requires_grad_name = PyUnicode_InternFromString("requires_grad"),
           .current_level_name = PyUnicode_InternFromString("_current_level")};
  return true;
}

const Exchange& exchange_for(nb::handle tensor) {
  if (tensor.type().is(torch.tensor_type)) return *torch.exchange;
  const Exchange* own = exchange_of(tensor.type());
  return own != nullptr ? *own : *torch.exchange;
}

/// Whether the tensor is certain to be no more than its memory.
bool is_plain(nb::handle tensor) {
  return tensor.type().is(torch.tensor_type) &&
         nb::getattr(tensor, torch.requires_grad_name).is(Py_False) &&
         invoke(torch.is_neg, tensor).is(Py_False) &&
         nb::cast<int>(nb::getattr(torch.forward_ad, torch.current_level_name)) < 0;
}

}  // namespace

bool is_tensor(nb::handle object) {
  return find_library() &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(torch.tensor_type.ptr()));
}

Tensor view(nb::handle tensor, Lifetime lifetime) {
  static Imported objection("dropjit._pytorch", "objection");
  const auto check_viewable = [&] {
    throw_if_refused(invoke(objection.get(), tensor, nb::bool_(lifetime == Lifetime::program)));
  };
  if (!is_plain(tensor)) check_viewable();

  nb::dlpack::dltensor described;
  if (exchange_for(tensor).describe_object(tensor.ptr(), &described) != 0) {
    const nb::python_error failure;
    check_viewable();  // It knows the usual causes, and what to do about them.
    throw TypeError(std::string("PyTorch cannot export the tensor: ") +
                    nb::str(failure.value()).c_str());
  }
  ViewOptions options;
  // An alias holds on to the memory even if `tensor.data` is replaced.
  if (lifetime == Lifetime::program) options.owner = keep_alive(invoke(tensor.attr("detach")));
  return dlpack::to_tensor(described, std::move(options));
}

nb::object wrap(Tensor&& result) {
  if (result.device().kind == DeviceKind::cuda) {
    static Imported on_storage("dropjit._pytorch", "on_storage");
    return invoke(on_storage.get(), kept_object(result.owner()),
                  nb::str(to_string(result.dtype()).c_str()), to_tuple(result.shape()));
  }

  struct Result : Managed {
    Tensor tensor;
  };
  auto* managed = new Result{{}, std::move(result)};
  managed->deleter = [](Managed* self) { delete static_cast<Result*>(self); };
  managed->described = dlpack::describe(managed->tensor);
  PyObject* tensor = nullptr;
  if (torch.exchange->object_from_managed(managed, &tensor) != 0) throw nb::python_error();
  return nb::steal(tensor);
}

void adopt_settings(nb::handle tensor, Device device, CallOptions& options) {
  if (device.kind == DeviceKind::cpu) {
    options.openmp_team = nb::cast<int>(invoke(torch.get_num_threads));
  } else if (exchange_for(tensor).current_stream(nb::device::cuda::value, device.index,
                                                 &options.stream) != 0) {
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
