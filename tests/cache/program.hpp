#pragma once

#include <fcntl.h>

#include "cache/scratch.hpp"

namespace dropjit::test {

struct Outcome {
  int status = 0;
  std::string output;
  std::string errors;
};

/// Runs the dropjit command, with DROPJIT_CACHE_DIR set to the scratch folder's cache.
inline Outcome run_program(const Scratch& scratch, std::vector<std::string> arguments,
                           const fs::path& input = "/dev/null") {
  const Variable directory("DROPJIT_CACHE_DIR", scratch.cache.c_str());
  const fs::path output = scratch.root / "output";
  const fs::path errors = scratch.root / "errors";
  arguments.insert(arguments.begin(), "dropjit");
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  const int status = wait_for(start_child([&] {
    dup2(open(input.c_str(), O_RDONLY), STDIN_FILENO);
    dup2(creat(output.c_str(), 0600), STDOUT_FILENO);
    dup2(creat(errors.c_str(), 0600), STDERR_FILENO);
    return execv(DROPJIT_PROGRAM, words.data()) == 0;
  }));
  return {status, read_file(output), read_file(errors)};
}

}  // namespace dropjit::test
