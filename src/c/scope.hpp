#pragma once

#include <dropjit/value.hpp>

#include <exception>
#include <optional>
#include <span>
#include <unordered_map>

#include "c/arguments.hpp"

namespace dropjit::c {

/// One run of a `dropjit_body`: the values that it has handles to, its results and its first
/// failure. A handle is a number that the process never reuses, and it is looked up only in the
/// calling thread's scopes. So a stale handle, or another thread's, is never mistaken for a valid
/// one.
class Scope {
 public:
  /// Becomes this thread's innermost scope, for as long as it lives.
  Scope();
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  /// This thread's innermost scope. Throws if there is none, or if it has failed.
  static Scope& current(std::string_view function);

  /// Whether the scope with this id is one of this thread's.
  static bool is_open(std::uint64_t id);
  std::uint64_t id() const { return id_; }

  /// Rethrows the exception that is being handled, and records it as the failure of the innermost
  /// scope, if there is one. If that scope had already failed, it throws the earlier exception
  /// instead.
  [[noreturn]] static void rethrow_first_cause();

  /// A handle for each value, and 0 for each that is not defined.
  std::vector<dropjit_value> handles(const Values& values);

  /// The value behind `handle`, which must belong to this scope or an outer one.
  Value value(const Parameter& parameter, dropjit_value handle) const;
  /// The same for an array.
  Values values(const Parameter& parameter, std::span<const dropjit_value> handles) const;

  /// Throws if there already are results.
  void set_results(Values results);
  /// The results of a body that has returned `status`. Throws if a call inside the body failed, if
  /// `status` is an error, or if the body set no results.
  Values finish(dropjit_status status);

 private:
  Scope* outer_;
  int depth_;
  std::uint64_t id_;
  std::unordered_map<dropjit_value, Value> values_;
  std::optional<Values> results_;
  std::exception_ptr failure_;
};

}  // namespace dropjit::c
