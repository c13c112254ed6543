// The custom call that XLA makes for dropjit.jax. It runs no Python and never takes the GIL.
//
// The call's attributes are the `program` as text, its `name`, and a `digest` of the two. Exported
// computations store these attributes, so their meaning must not change.

#include "xla_handler.hpp"

#include <dropjit/program.hpp>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>

#include "xla_call.hpp"

namespace dropjit::python::xla {
namespace {

/// A runtime, and a cache of the programs that it has loaded. The least recently used are evicted.
class Programs {
 public:
  explicit Programs(RuntimeOptions options) : runtime_(std::move(options)) {}

  Compiled of(const Call& call) {
    const std::string_view digest = call.attribute("digest");
    if (std::optional<Compiled> known = find(digest)) return *std::move(known);
    const std::string_view text = call.attribute("program");
    return insert({std::string(digest), text.size(),
                   runtime_.jit(load(text), {.name = std::string(call.attribute("name"))})});
  }

  Stats stats() const { return runtime_.stats(); }

 private:
  static constexpr std::size_t most_programs = 4096;
  static constexpr std::size_t most_text_bytes = 2 * max_program_bytes;

  struct Entry {
    std::string digest;
    std::size_t text_bytes;
    Compiled compiled;
  };

  std::optional<Compiled> find(std::string_view digest) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_digest_.find(digest);
    if (found == by_digest_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->compiled;
  }

  Compiled insert(Entry entry) {
    const std::scoped_lock lock(mutex_);
    // The shards of one call load the same program in parallel, so another may have been first.
    if (const auto found = by_digest_.find(entry.digest); found != by_digest_.end()) {
      return found->second->compiled;
    }
    std::list<Entry> added{std::move(entry)};
    by_digest_.emplace(added.front().digest, added.begin());
    text_bytes_ += added.front().text_bytes;
    entries_.splice(entries_.begin(), added);
    for (; entries_.size() > most_programs || text_bytes_ > most_text_bytes; entries_.pop_back()) {
      by_digest_.erase(entries_.back().digest);
      text_bytes_ -= entries_.back().text_bytes;
    }
    return entries_.front().compiled;
  }

  Runtime runtime_;
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The most recently used comes first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_digest_;
  std::size_t text_bytes_ = 0;
};

/// XLA lends no memory on the CPU, so there the runtime keeps a workspace of its own.
RuntimeOptions options_for(DeviceKind kind) {
  if (kind == DeviceKind::cuda) {
    return {.allocator = [](std::size_t bytes, Device, void*) {
      return Call::current().allocate(bytes);
    }};
  }
  return {.parallel_for = [](int count, const std::function<void(int)>& task) {
    Call::current().parallel_for(count, task);
  }};
}

/// The `Programs` for each kind of device. Each is created on first use and never destroyed, since
/// XLA's threads may still be running at exit.
std::array<std::atomic<Programs*>, 2> started{};

template <DeviceKind kind>
Programs& programs() {
  static Programs* const own = started[static_cast<int>(kind)] = new Programs(options_for(kind));
  return *own;
}

template <DeviceKind kind>
void run(const Call& call) {
  CallOptions options{.device = Device::cpu()};
  if (kind == DeviceKind::cuda) options = {.stream = call.stream(), .device = call.gpu()};
  const std::vector<Tensor> tensors = call.arguments(*options.device);
  const std::vector<Argument> arguments(tensors.begin(), tensors.end());
  programs<kind>().of(call).call_into(call.results(*options.device), arguments, options);
}

/// Answers XLA's query for metadata. XLA asks when the handler is registered, and refuses a version
/// of the interface that it does not support.
void describe(const Api& api, Metadata& metadata) {
  metadata.version = {.header = {sizeof(Version), nullptr},
                      .major = major_version,
                      .minor = std::min(api.version.minor, newest_minor_version)};
  // Not compatible with XLA's command buffers, since a call may have to load kernels.
  metadata.traits = 0;
}

Failure* failure(const Api& api, Constant code, const char* message) {
  CreateFailure request{{sizeof(CreateFailure), nullptr}, message, code};
  return api.create_failure(&request);
}

template <DeviceKind kind>
Failure* handle(const CallFrame* frame) noexcept try {
  if (Extension* question = frame->header.extension;
      question != nullptr && question->type == metadata_extension) {
    describe(*frame->api, *reinterpret_cast<MetadataExtension*>(question)->metadata);
  } else {
    run<kind>(Call(*frame));
  }
  return nullptr;
} catch (const ValueError& error) {
  return failure(*frame->api, invalid_argument, error.what());
} catch (const TypeError& error) {
  return failure(*frame->api, invalid_argument, error.what());
} catch (const std::bad_alloc&) {
  return failure(*frame->api, resource_exhausted, "dropjit ran out of memory");
} catch (const std::exception& error) {
  return failure(*frame->api, internal, error.what());
}

}  // namespace

std::vector<Stats> runtime_stats() {
  std::vector<Stats> all;
  for (const Programs* each : started) {
    if (each != nullptr) all.push_back(each->stats());
  }
  return all;
}

void bind_handlers(nb::module_& module) {
  module.def("xla_handlers", [] {
    nb::dict by_platform;
    by_platform["cpu"] = nb::capsule(reinterpret_cast<void*>(handle<DeviceKind::cpu>));
    by_platform["CUDA"] = nb::capsule(reinterpret_cast<void*>(handle<DeviceKind::cuda>));
    return by_platform;
  });
}

}  // namespace dropjit::python::xla
