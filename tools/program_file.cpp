#include "program_file.hpp"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "fail.hpp"

namespace dropjit::tools {
namespace {

[[noreturn]] void refuse_to_read(const std::string& path) {
  const int code = errno;
  fail<Error>("cannot read {}: {}", file_name(path), std::strerror(code));
}

void check_size(const std::string& path, std::uint64_t bytes) {
  if (bytes <= max_program_bytes) return;
  fail<Error>("{}: it is past the limit of {} MiB for a program's text", file_name(path),
              max_program_bytes >> 20);
}

std::string read_all(std::FILE* file, const std::string& path) {
  struct stat facts{};
  if (fstat(fileno(file), &facts) == 0) check_size(path, facts.st_size);
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file)) {
    check_size(path, text.size() + count);  // A pipe has no size, and may have no end.
    text.append(chunk.data(), count);
  }
  if (std::ferror(file) != 0) refuse_to_read(path);
  return text;
}

std::string read_all(const std::string& path) {
  if (path == "-") return read_all(stdin, path);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) refuse_to_read(path);
  return read_all(file.get(), path);
}

}  // namespace

Program load_file(const std::string& path) {
  const std::string text = read_all(path);
  try {
    return load(text);
  } catch (const ValueError& damage) {
    fail<Error>("{}: {}", file_name(path), damage.what());
  }
}

std::string file_name(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace dropjit::tools
