// Making functions: from a callback, from another function, and from text.

#include "c/function_handle.hpp"

#include <dropjit/program.hpp>

#include "c/lists.hpp"
#include "c/scope.hpp"
#include "c/settings.hpp"
#include "c/status.hpp"

namespace dropjit::c {
namespace {

/// A host's callback and its context. All copies of the `Function` share one `Body`, so the context
/// is released when the last copy is destroyed.
class Body {
 public:
  using Release = void (*)(void* context);

  Body(dropjit_body callback, std::int32_t parameters, void* context)
      : callback_(callback), parameters_(parameters), context_(context) {}
  ~Body() {
    if (release_ != nullptr) guarded([&] { release_(context_); });
  }
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;

  void own_context(Release release) { release_ = release; }

  Values trace(const Values& arguments) const {
    if (std::ssize(arguments) != parameters_) {
      fail<TypeError>("the function takes {} arguments, got {}", parameters_, arguments.size());
    }
    Scope scope;
    try {
      return scope.finish(callback_(context_, scope.handles(arguments).data(), parameters_));
    } catch (...) {
      Scope::rethrow_first_cause();
    }
  }

 private:
  dropjit_body callback_;
  std::int32_t parameters_;
  void* context_;
  Release release_ = nullptr;
};

BatchDims read_batch_dims(std::string_view name, const std::int32_t* given, std::int32_t count) {
  if (given == nullptr && count == 0) return 0;
  std::vector<std::optional<int>> axes;
  for (const std::int32_t axis : read_list({"vmap", name}, given, count)) {
    axes.push_back(axis == DROPJIT_UNBATCHED ? unbatched : std::optional(axis));
  }
  return axes;
}

VmapOptions vmap_options(const dropjit_vmap_options& given) {
  if (given.randomness < 0 || given.randomness >= std::ssize(modes)) {
    fail("vmap: there is no randomness number {}", given.randomness);
  }
  return {.in_dims = read_batch_dims("options.in_dims", given.in_dims, given.in_dims_count),
          .out_dims = read_batch_dims("options.out_dims", given.out_dims, given.out_dims_count),
          .randomness = modes.at(given.randomness),
          .batch_size = given.batch_size != 0 ? std::optional(given.batch_size) : std::nullopt};
}

}  // namespace
}  // namespace dropjit::c

dropjit_status dropjit_function_create(dropjit_body body, int32_t argument_count, void* context,
                                       void (*release)(void*), dropjit_function** function) {
  using namespace dropjit::c;
  return guarded([&] {
    required({"function_create", "function"}, function) = nullptr;
    required({"function_create", "body"}, body);
    if (argument_count < 0) {
      fail("function_create: argument_count must not be negative, got {}", argument_count);
    }
    const auto shared = std::make_shared<Body>(body, argument_count, context);
    *function = new dropjit_function{
        [shared](const dropjit::Values& arguments) { return shared->trace(arguments); }};
    shared->own_context(release);  // Last, so that a failure leaves the context with the host.
  });
}

void dropjit_function_destroy(dropjit_function* function) { delete function; }

dropjit_status dropjit_vmap(const dropjit_function* function, const dropjit_vmap_options* options,
                            dropjit_function** batched) {
  using namespace dropjit::c;
  return guarded([&] {
    required({"vmap", "batched"}, batched) = nullptr;
    *batched = new dropjit_function{vmap(required({"vmap", "function"}, function).function,
                                         vmap_options(read_options("vmap", options)))};
  });
}

dropjit_status dropjit_load(const char* text, size_t length, dropjit_function** function) {
  using namespace dropjit::c;
  return guarded([&] {
    required({"load", "function"}, function) = nullptr;
    *function = new dropjit_function{dropjit::load({&required({"load", "text"}, text), length})};
  });
}
