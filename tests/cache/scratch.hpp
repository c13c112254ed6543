#pragma once

// Folders, variables and processes that last for one test.

#include <dropjit/runtime.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace dropjit::test {

namespace fs = std::filesystem;

inline std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

inline void set_age(const fs::path& path, std::chrono::seconds age) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - age);
}

/// An empty folder, and in it a place for a cache that has not been made yet.
struct Scratch {
  Scratch() {
    std::string name = fs::temp_directory_path() / "dropjit-cache-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    root = name;
    cache = root / "cache";
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::permissions(cache, fs::perms::owner_all, ignored);
    fs::remove_all(root, ignored);
  }

  CacheOptions options(std::optional<std::uint64_t> max_size = {}) const {
    return {.directory = cache, .max_size = max_size};
  }

  /// The cache's files whose names end with `extension`, in order of name.
  std::vector<fs::path> files(std::string_view extension = ".dropjit") const {
    std::vector<fs::path> paths;
    for (const auto& item : fs::directory_iterator(cache)) {
      if (item.path().native().ends_with(extension)) paths.push_back(item.path());
    }
    std::ranges::sort(paths);
    return paths;
  }

  std::uint64_t size() const {
    std::uint64_t total = 0;
    for (const fs::path& path : files()) total += fs::file_size(path);
    return total;
  }

  fs::path root;
  fs::path cache;
};

/// Sets an environment variable, or unsets it if `value` is null, and later puts it back.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    set(value);
  }
  Variable(const Variable&) = delete;
  ~Variable() { set(old_ ? old_->c_str() : nullptr); }

 private:
  void set(const char* value) { value ? setenv(name_, value, 1) : unsetenv(name_); }

  const char* name_;
  std::optional<std::string> old_;
};

/// Root ignores file permissions, so a test that starts as root acts as the user `nobody` while
/// this object lives.
class Unprivileged {
 public:
  static constexpr uid_t nobody = 65534;

  Unprivileged() {
    if (user_ == 0) REQUIRE(seteuid(nobody) == 0);
  }
  Unprivileged(const Unprivileged&) = delete;
  ~Unprivileged() { CHECK(seteuid(user_) == 0); }

 private:
  uid_t user_ = geteuid();
};

/// Starts a process that exits with 0 if `work` returns true. An alarm kills it if it hangs.
template <class Work>
pid_t start_child(const Work& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    try {
      _exit(work() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  REQUIRE(child > 0);
  return child;
}

/// The child's exit status, or minus the signal that ended it.
inline int wait_for(pid_t child) {
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/// Collects the log's lines. It is not thread-safe.
struct Log {
  LogSink sink() {
    return [this](std::string_view line) { lines.emplace_back(line); };
  }
  std::vector<std::string> lines;
};

}  // namespace dropjit::test
