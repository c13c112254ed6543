#include "jit/cuda/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "jit/cuda/cuda.hpp"
#include "jit/process/exit_gate.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

/// Before Volta, the threads of a warp cannot shuffle in separate groups.
constexpr int oldest_architecture = 70;

void* open_library(const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }

/// NVIDIA's Python package of one major version of NVRTC.
struct Wheel {
  const char* name;
  const char* folder;  ///< The library's folder within site-packages.
};

const Wheel& wheel_of(int major) {
  static constexpr std::array wheels{Wheel{"nvidia-cuda-nvrtc-cu12", "nvidia/cuda_nvrtc/lib"},
                                     Wheel{"nvidia-cuda-nvrtc", "nvidia/cu13/lib"}};
  static_assert(wheels.size() == newest_cuda - oldest_cuda + 1);
  return wheels.at(static_cast<std::size_t>(major - oldest_cuda));
}

struct SitePackages {
  ForkSafeMutex mutex;
  std::vector<std::string> folders;
};

SitePackages& site_packages() {
  const DelayFork delay_fork;
  static auto* const instance = new SitePackages;
  return *instance;
}

/// The folders to search for NVRTC `major` if the dynamic loader does not find it: wheels first,
/// then toolkits.
std::vector<std::string> folders_of(int major) {
  std::vector<std::string> folders;
  {
    const std::lock_guard lock(site_packages().mutex);
    folders = site_packages().folders;
  }
  for (std::string& folder : folders) folder += text("/{}", wheel_of(major).folder);
  for (const char* toolkit : std::array<const char*, 3>{
           secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (toolkit == nullptr || *toolkit == '\0') continue;
    for (const char* folder : {"lib64", "lib"}) folders.push_back(text("{}/{}", toolkit, folder));
  }
  return folders;
}

/// Tries the dynamic loader's own search first, which also finds a library that the host has
/// loaded.
void* find_library(int major) {
  const std::string name = text("libnvrtc.so.{}", major);
  if (void* library = open_library(name)) return library;
  for (const std::string& folder : folders_of(major)) {
    if (void* library = open_library(text("{}/{}", folder, name))) return library;
  }
  return nullptr;
}

/// Loads the builtins library from NVRTC's own folder. NVRTC asks the dynamic loader for it by name
/// alone, and would not find it there.
void load_builtins(const Nvrtc& api) {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(api.get_version), &info) == 0) return;
  open_library(std::filesystem::path(info.dli_fname)
                   .replace_filename("libnvrtc-builtins.so." + api.version()));
}

std::unique_ptr<Nvrtc> bind(void* library) {
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) fail<Error>("CUDA: the NVRTC library has no {}", name);
  };
  auto api = std::make_unique<Nvrtc>();
  find(api->get_version, "nvrtcVersion");
  find(api->get_error_string, "nvrtcGetErrorString");
  find(api->get_architecture_count, "nvrtcGetNumSupportedArchs");
  find(api->get_architectures, "nvrtcGetSupportedArchs");
  find(api->create_program, "nvrtcCreateProgram");
  find(api->destroy_program, "nvrtcDestroyProgram");
  find(api->compile_program, "nvrtcCompileProgram");
  find(api->get_log_size, "nvrtcGetProgramLogSize");
  find(api->get_log, "nvrtcGetProgramLog");
  find(api->get_cubin_size, "nvrtcGetCUBINSize");
  find(api->get_cubin, "nvrtcGetCUBIN");

  int count = 0;
  if (api->get_version(&api->major, &api->minor) != 0 || api->get_architecture_count(&count) != 0) {
    fail<Error>("CUDA: NVRTC does not tell its version and architectures");
  }
  api->architectures.resize(static_cast<std::size_t>(count));
  api->get_architectures(api->architectures.data());
  std::erase_if(api->architectures, [](int number) { return number < oldest_architecture; });
  load_builtins(*api);
  return api;
}

/// Loads NVRTC of version `major`, or returns null. It takes no lock, which a forked child could
/// inherit while it is held.
const Nvrtc* load(int major) {
  static std::array<std::atomic<const Nvrtc*>, newest_cuda - oldest_cuda + 1> loaded;
  std::atomic<const Nvrtc*>& slot = loaded.at(static_cast<std::size_t>(major - oldest_cuda));
  if (slot == nullptr) {
    const DelayExit delay_exit("NVRTC");
    void* library = find_library(major);
    if (library == nullptr) return nullptr;
    std::unique_ptr<Nvrtc> api = bind(library);
    const Nvrtc* none = nullptr;
    if (slot.compare_exchange_strong(none, api.get())) return api.release();
  }
  return slot;
}

std::vector<std::string> architecture_names(const Nvrtc& api) {
  std::vector<std::string> names;
  names.reserve(api.architectures.size());
  for (const int number : api.architectures) names.push_back(text("sm_{}", number));
  return names;
}

class NvrtcCompiler final : public Compiler {
 public:
  NvrtcCompiler(const Nvrtc& api, const std::string& architecture)
      : api_(api),
        options_(api.options()),
        toolchain_{.compiler = "NVRTC " + api.version(),
                   .options = join(options_, " "),
                   .target = architecture,
                   .features = {}} {
    options_.push_back("--gpu-architecture=" + architecture);
  }

  const Toolchain& toolchain() const override { return toolchain_; }

  std::string compile(std::string_view source) const override {
    const DelayExit delay_exit("NVRTC");
    Nvrtc::ProgramHandle program = nullptr;
    check(api_.create_program(&program, std::string(source).c_str(), "dropjit.cu", 0, nullptr,
                              nullptr));
    const std::unique_ptr<Nvrtc::ProgramHandle, decltype(api_.destroy_program)> owner(
        &program, api_.destroy_program);

    std::vector<const char*> options;
    options.reserve(options_.size());
    for (const std::string& option : options_) options.push_back(option.c_str());
    const int status =
        api_.compile_program(program, static_cast<int>(options.size()), options.data());
    if (status != 0) check(status, read(program, api_.get_log_size, api_.get_log).c_str());
    return read(program, api_.get_cubin_size, api_.get_cubin);
  }

 private:
  void check(int status, const char* log = "") const {
    if (status == 0) return;
    fail<Error>("CUDA: {} cannot compile a kernel for {}: {}\n{}", toolchain_.compiler,
                toolchain_.target, api_.get_error_string(status), log);
  }

  std::string read(Nvrtc::ProgramHandle program, decltype(Nvrtc::get_log_size) get_size,
                   decltype(Nvrtc::get_log) get) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  }

  const Nvrtc& api_;
  std::vector<std::string> options_;
  Toolchain toolchain_;
};

}  // namespace

std::string Nvrtc::version() const { return text("{}.{}", major, minor); }

std::vector<std::string> Nvrtc::options() const {
  // IEEE arithmetic as written, so that the bits are the CPU's.
  std::vector<std::string> options{"--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true",
                                   "--prec-sqrt=true"};
  // By default NVRTC changes the process's stack limit. From 12.9 on it also starts the driver, for
  // a cache of its own. Earlier versions reject the option that turns that cache off.
  options.emplace_back("--modify-stack-limit=false");
  if (std::pair(major, minor) >= std::pair(12, 9)) options.emplace_back("--no-cache");
  return options;
}

void add_site_packages(const std::string& folder) {
  const std::lock_guard lock(site_packages().mutex);
  std::vector<std::string>& folders = site_packages().folders;
  if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
}

const Nvrtc& nvrtc(int newest) {
  const int wanted = std::clamp(newest, oldest_cuda, newest_cuda);
  std::vector<std::string> names;
  for (int major = wanted; major >= oldest_cuda; --major) {
    if (const Nvrtc* api = load(major)) return *api;
    names.push_back(text("libnvrtc.so.{}", major));
  }
  fail<Error>(
      "CUDA: NVRTC is missing: found no {}{} on the library path, in Python's packages, or under "
      "CUDA_HOME, CUDA_PATH or /usr/local/cuda. Install the CUDA {} toolkit, or for Python run "
      "`pip install {}`, which the extra dropjit[cuda] includes",
      join(names, " or "), newest < newest_cuda ? " (the driver is too old for a newer one)" : "",
      wanted, wheel_of(wanted).name);
}

std::unique_ptr<Compiler> make_compiler(const std::string& architecture) {
  const Nvrtc& api = nvrtc();
  const std::vector<std::string> known = architecture_names(api);
  if (std::ranges::count(known, architecture) == 0) {
    fail("CUDA: with NVRTC {} the architecture must be one of {}, got \"{}\"", api.version(),
         join(known), one_line(architecture));
  }
  return std::make_unique<NvrtcCompiler>(api, architecture);
}

std::unique_ptr<Compiler> make_device_compiler(int capability, int driver_major) {
  const Nvrtc& newest = nvrtc(driver_major);
  // A newer NVRTC may have dropped an architecture that an older one still has.
  for (int major = newest.major; major >= oldest_cuda; --major) {
    const Nvrtc* api = major == newest.major ? &newest : load(major);
    if (api == nullptr) continue;
    // A CUBIN also runs on later devices of its own generation.
    const auto later = std::ranges::upper_bound(api->architectures, capability);
    if (later != api->architectures.begin() && later[-1] / 10 == capability / 10) {
      return std::make_unique<NvrtcCompiler>(*api, text("sm_{}", later[-1]));
    }
  }
  fail<Error>("CUDA: the device is sm_{}, but with NVRTC {} kernels can be built only for {}",
              capability, newest.version(), join(architecture_names(newest)));
}

}  // namespace dropjit::jit::cuda
