#include "jit/process/environment.hpp"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "jit/text/format.hpp"
#include "jit/text/quantity.hpp"
#include "jit/text/words.hpp"

namespace dropjit::jit {
namespace {

constexpr std::uint64_t default_max_size = std::uint64_t{1} << 30;

std::optional<std::string> variable(const char* name) {
  // A set-user-ID program must not let its caller choose the code that it runs.
  const char* value = secure_getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool is_on(const char* name) {
  const std::string value = variable(name).value_or("");
  const std::string word = lower_case(trim(value));
  for (const char* off : {"", "0", "false", "no", "off"}) {
    if (word == off) return false;
  }
  for (const char* on : {"1", "true", "yes", "on"}) {
    if (word == on) return true;
  }
  fail("{}: expected 1 or 0, got '{}'", name, one_line(value));
}

/// The cache's path. Empty if it depends on HOME, and HOME is not an absolute path.
std::filesystem::path find_directory(const CacheOptions& options) {
  const auto in_home = [](std::string_view rest) {
    const std::filesystem::path home = variable("HOME").value_or("");
    return home.is_absolute() ? home / rest : "";
  };
  if (const auto chosen = options.directory ? options.directory : variable("DROPJIT_CACHE_DIR")) {
    if (chosen->empty() || chosen->find('\0') != std::string::npos) {
      fail("cache: the directory must be a path, got '{}'", one_line(*chosen));
    }
    // Expand the tilde here: no shell does so for a Dockerfile, a systemd unit or a string in a
    // program.
    if (*chosen == "~") return in_home("");
    if (chosen->starts_with("~/"))
      return in_home(text(".{}", chosen->substr(1))).lexically_normal();
    // The cache must stay where it is when the process changes its working directory.
    std::error_code failure;
    const std::filesystem::path absolute = std::filesystem::absolute(*chosen, failure);
    return failure ? std::filesystem::path(*chosen) : absolute;
  }
  // The XDG specification says to ignore a relative path.
  const std::filesystem::path base = variable("XDG_CACHE_HOME").value_or("");
  return base.is_absolute() ? base / "dropjit" : in_home(".cache/dropjit");
}

std::uint64_t find_max_size(const CacheOptions& options) {
  if (options.max_size) return *options.max_size;
  constexpr const char* name = "DROPJIT_CACHE_MAX_SIZE";
  const auto value = variable(name);
  return value ? parse_size(name, *value) : default_max_size;
}

}  // namespace

std::optional<int> threads_from_environment() {
  constexpr const char* name = "DROPJIT_NUM_THREADS";
  const auto value = variable(name);
  if (!value) return std::nullopt;
  const std::string digits(trim(*value));
  const char* const last = digits.data() + digits.size();
  int threads = 0;
  if (std::from_chars(digits.data(), last, threads).ptr != last || threads < 1) {
    fail("{}: expected a whole number of at least 1, got '{}'", name, one_line(*value));
  }
  return threads;
}

LogSink log_from_environment() {
  if (!is_on("DROPJIT_LOG")) return {};
  // One call for each line, so that the lines of several threads do not mix.
  return [](std::string_view line) { std::fputs(text("dropjit: {}\n", line).c_str(), stderr); };
}

DiskSettings disk_settings(const CacheOptions& options) {
  return {.directory = find_directory(options),
          .max_size = find_max_size(options),
          .shared = options.shared ? *options.shared : is_on("DROPJIT_CACHE_SHARED")};
}

}  // namespace dropjit::jit
