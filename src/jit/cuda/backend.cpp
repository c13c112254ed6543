// Runs plans in a device's primary context, on the caller's stream.

#include <algorithm>

#include "jit/cuda/cuda.hpp"
#include "jit/cuda/driver.hpp"
#include "jit/cuda/memory.hpp"
#include "jit/cuda/module.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/cuda/progress.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

const Module& module_of(const Call& call, std::size_t step) {
  return static_cast<const Module&>(*call.code[step]);
}

/// The tensor whose address `word` holds, or null if the word holds something else.
const Tensor* tensor_of(const Word& word, const Call& call) {
  switch (word.source) {
    case Word::Source::argument: return call.arguments[word.index].tensor();
    case Word::Source::captured: return &call.captured[word.index];
    case Word::Source::output: return &call.outputs[word.index];
    default: return nullptr;
  }
}

/// Refuses a misaligned tensor, since one misaligned access would break the CUDA context for the
/// whole process.
void check_alignment(const Tensor& tensor, const Word& word, std::string_view program) {
  const std::size_t alignment = size_of(tensor.dtype());
  if (reinterpret_cast<std::uintptr_t>(tensor.data()) % alignment == 0) return;
  const std::string_view role = word.source == Word::Source::argument ? "argument"
                                : word.source == Word::Source::output ? "output"
                                                                      : "captured tensor";
  fail("{}: {} {} is {} and must be aligned to {} bytes, but its address is {}", program, role,
       word.index, tensor.dtype(), alignment, tensor.data());
}

void check_geometry(const Geometry& geometry, std::size_t shared_bytes, std::string_view program) {
  if (const std::int64_t blocks = blocks_of(geometry); blocks > max_blocks) {
    fail("{}: {} blocks are more than a CUDA grid holds", program, blocks);
  }
  if (geometry.scratch_bytes > shared_bytes) {
    fail("{}: a kernel needs {} bytes of shared memory, but a block of this GPU has at most {}",
         program, geometry.scratch_bytes, shared_bytes);
  }
}

/// An array of keys in host memory, and its copy in the workspace. The copy must have the same
/// strides, since they are compiled into the kernel.
struct HostKeys {
  const Tensor* tensor = nullptr;
  const Module* uploader = nullptr;
  std::span<const std::byte> memory;  ///< From the array's lowest element to its highest.
  std::size_t offset = 0;             ///< Where the copy starts in the workspace.

  std::uint64_t device_address(const std::byte* workspace) const {
    const std::ptrdiff_t origin = static_cast<const std::byte*>(tensor->data()) - memory.data();
    return reinterpret_cast<std::uintptr_t>(workspace + offset + origin);
  }
};

std::span<const std::byte> memory_of(const Tensor& keys) {
  const auto* lowest = static_cast<const std::uint64_t*>(keys.data());
  const auto* highest = lowest;
  for (std::size_t axis = 0; axis < keys.rank(); ++axis) {
    const std::int64_t reach = (keys.shape()[axis] - 1) * keys.strides()[axis];
    (reach < 0 ? lowest : highest) += reach;
  }
  return std::as_bytes(std::span(lowest, highest + 1));
}

/// The keys that a call must upload, and the size of its workspace with those keys in it.
struct Needs {
  std::vector<HostKeys> keys;
  std::size_t workspace_bytes = 0;

  const HostKeys* find(const Tensor* tensor) const {
    const auto found = std::ranges::find(keys, tensor, &HostKeys::tensor);
    return found != keys.end() ? &*found : nullptr;
  }
};

/// Checks the whole call and finds what it needs, so that a bad call is refused before its first
/// launch.
Needs examine(const Call& call, std::size_t shared_bytes) {
  Needs needs{.keys = {}, .workspace_bytes = (call.plan.workspace_bytes + 15) / 16 * 16};
  for (std::size_t index = 0; index < call.plan.steps.size(); ++index) {
    const Step& step = call.plan.steps[index];
    const Module& module = module_of(call, index);
    check_geometry(step.geometry, shared_bytes, call.plan.program);
    for (const Word& word : step.words) {
      const Tensor* tensor = tensor_of(word, call);
      if (tensor == nullptr || tensor->size() == 0) continue;
      check_alignment(*tensor, word, call.plan.program);
      const bool on_host = tensor->device().kind == DeviceKind::cpu;
      if (!on_host || needs.find(tensor) != nullptr) continue;
      if (!module.can_upload() || word.source == Word::Source::output) {
        fail("{}: a CUDA kernel cannot use {} {} in host memory", call.plan.program,
             tensor->dtype(), tensor->shape());
      }
      needs.keys.push_back({tensor, &module, memory_of(*tensor), needs.workspace_bytes});
      needs.workspace_bytes += needs.keys.back().memory.size();
    }
  }
  return needs;
}

std::unique_ptr<Compiler> compiler_for(const Gpu& gpu) {
  int version = 0;
  driver().get_version(&version);
  return make_device_compiler(gpu.capability(), version / 1000);
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Gpu& gpu, Allocator allocator)
      : device_(Device::cuda(gpu.index())),
        compiler_(compiler_for(gpu)),
        context_(gpu.primary_context()),
        progress_(Progress::of(context_)),
        shared_bytes_(static_cast<std::size_t>(gpu.attribute(most_shared_bytes))),
        allocator_(std::move(allocator)),
        pool_(allocator_ ? nullptr : std::make_shared<Pool>(gpu)) {}

  Device device() const override { return device_; }
  const Printer& printer() const override { return *printer_; }
  const Compiler& compiler() const override { return *compiler_; }

  bool is_capturing(void* stream) const override {
    const ContextScope scope(context_);
    return cuda::is_capturing(stream);
  }

  std::shared_ptr<const Code> load(std::string_view binary) override {
    const ContextScope scope(context_);
    if (pool_) pool_->open();  // The kernel's first call may be under capture.
    return std::make_shared<Module>(context_, binary);
  }

  std::shared_ptr<void> allocate(std::size_t bytes, void* stream) override {
    const StreamScope scope(context_, stream);
    if (!allocator_ && scope.is_captured()) {
      fail(
          "CUDA: results cannot be allocated while their stream is being captured: pass the "
          "outputs, or give RuntimeOptions an allocator");
    }
    free_deferred(scope);
    return take_memory(bytes, scope);
  }

  void run(const Call& call) override {
    const Needs needs = examine(call, shared_bytes_);
    const StreamScope scope(context_, call.stream);
    free_deferred(scope);
    for (std::size_t step = 0; step < call.code.size(); ++step) {
      module_of(call, step).allow_shared_memory(call.plan.steps[step].geometry.scratch_bytes);
    }
    if (scope.is_captured()) {
      for (std::size_t step = 0; step < call.code.size(); ++step) {
        module_of(call, step).keep_for_graph();
      }
    }
    // The workspace is released while its kernels are still queued, so only later work on the same
    // stream may reuse it.
    const std::shared_ptr<void> memory =
        needs.workspace_bytes > 0 ? take_memory(needs.workspace_bytes, scope) : nullptr;
    auto* workspace = static_cast<std::byte*>(memory.get());
    const Progress::Launches launches(progress_, scope);
    for (const HostKeys& keys : needs.keys) {
      keys.uploader->upload(workspace + keys.offset, keys.memory, call.stream);
    }

    std::array<std::uint64_t, max_words> words;
    for (std::size_t index = 0; index < call.plan.steps.size(); ++index) {
      const Step& step = call.plan.steps[index];
      resolve_words(step, call, workspace, words.data());
      for (std::size_t word = 0; !needs.keys.empty() && word < step.words.size(); ++word) {
        if (const HostKeys* keys = needs.find(tensor_of(step.words[word], call))) {
          words[word] = keys->device_address(workspace) + step.words[word].value;
        }
      }
      module_of(call, index)
          .launch(step.geometry, std::span(words).first(step.words.size()), call.stream);
    }
  }

 private:
  std::shared_ptr<void> take_memory(std::size_t bytes, const StreamScope& stream) {
    if (!allocator_) return pool_->allocate(bytes, stream);
    std::shared_ptr<void> memory = allocator_(bytes, device_, stream.handle());
    if (bytes > 0 && (!memory || reinterpret_cast<std::uintptr_t>(memory.get()) % 16 != 0)) {
      fail<Error>("the allocator must give {} bytes on {} aligned to 16, but gave {}", bytes,
                  device_, memory.get());
    }
    return memory;
  }

  Device device_;
  std::unique_ptr<Printer> printer_ = make_printer();
  std::unique_ptr<Compiler> compiler_;
  Handle context_;
  Progress& progress_;
  std::size_t shared_bytes_;  ///< The most shared memory that a block can have.
  Allocator allocator_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int index, Allocator allocator) {
  return std::make_unique<CudaBackend>(Gpu(index), std::move(allocator));
}

void synchronize(int index, void* stream) {
  const StreamScope scope(Gpu(index).primary_context(), stream);
  if (scope.is_captured()) {
    fail<Error>("synchronize: the stream is being captured into a graph: end the capture first");
  }
  free_deferred(scope);
  driver().synchronize_stream(stream);
}

}  // namespace dropjit::jit::cuda
