#include "c/scope.hpp"

#include <atomic>

namespace dropjit::c {
namespace {

/// Turns endless recursion of a body into an error, before the stack runs out.
constexpr int max_depth = 32;

/// Handles start at a large number, so that a count or an index passed by mistake is not a valid
/// handle.
constexpr std::uint64_t first_id = 0x5d40'0000'0000'0000;

constinit std::atomic<std::uint64_t> next_id = first_id;
thread_local Scope* innermost = nullptr;

}  // namespace

Scope::Scope()
    : outer_(innermost), depth_(outer_ != nullptr ? outer_->depth_ + 1 : 1), id_(next_id++) {
  if (depth_ > max_depth) fail("bodies are nested past the limit of {}", max_depth);
  innermost = this;
}

Scope::~Scope() { innermost = outer_; }

Scope& Scope::current(std::string_view function) {
  if (innermost == nullptr) {
    fail("{}: it works only inside a dropjit_body, on the thread that runs it", function);
  }
  if (innermost->failure_) std::rethrow_exception(innermost->failure_);
  return *innermost;
}

bool Scope::is_open(std::uint64_t id) {
  const Scope* scope = innermost;
  while (scope != nullptr && scope->id_ != id) scope = scope->outer_;
  return scope != nullptr;
}

void Scope::rethrow_first_cause() {
  // A cancelled thread unwinds with an exception that has no `exception_ptr`. It must be rethrown
  // unchanged.
  const std::exception_ptr thrown = std::current_exception();
  if (innermost == nullptr || !thrown) throw;
  if (!innermost->failure_) innermost->failure_ = thrown;
  std::rethrow_exception(innermost->failure_);
}

std::vector<dropjit_value> Scope::handles(const Values& values) {
  std::vector<dropjit_value> made;
  for (const Value& value : values) {
    made.push_back(value.defined() ? values_.emplace(next_id++, value).first->first : 0);
  }
  return made;
}

Value Scope::value(const Parameter& parameter, dropjit_value handle) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    const auto found = scope->values_.find(handle);
    if (found != scope->values_.end()) return found->second;
  }
  if (handle < first_id || handle >= next_id) {
    fail("{} is not a value, got {}", to_string(parameter), handle);
  }
  fail("{} is a value of a body that has returned, or that runs on another thread",
       to_string(parameter));
}

Values Scope::values(const Parameter& parameter, std::span<const dropjit_value> handles) const {
  Values found;
  for (const dropjit_value handle : handles)
    found.push_back(value(parameter[found.size()], handle));
  return found;
}

void Scope::set_results(Values results) {
  if (results_) fail("return: this body has already named its results");
  results_ = std::move(results);
}

Values Scope::finish(dropjit_status status) {
  if (failure_) std::rethrow_exception(failure_);
  constexpr std::string_view failed = "a body failed with status {}";
  if (status == DROPJIT_VALUE_ERROR) fail(failed, status);
  if (status == DROPJIT_TYPE_ERROR) fail<TypeError>(failed, status);
  if (status != DROPJIT_OK) fail<Error>(failed, status);
  if (!results_) fail("a body ended without calling dropjit_return");
  return *std::move(results_);
}

}  // namespace dropjit::c
