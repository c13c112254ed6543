// Fuzzes `load`. Any bytes must either be refused with a `ValueError`, or give a program that obeys
// the laws in laws.hpp. The script `run` builds and runs this fuzzer.

#include <dropjit/error.hpp>

#include <optional>

#include "fuzz/laws.hpp"
#include "fuzz/mutations.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dropjit;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::optional<Program> program;
  try {
    program = load(text);
  } catch (const ValueError&) {
    return 0;
  }
  // For speed, try one use for each input, chosen by its hash. Its mutations will get the others.
  const std::span<const fuzz::Use> uses = fuzz::uses();
  fuzz::check_laws(*program, uses[std::hash<std::string_view>()(text) % uses.size()]);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t capacity, unsigned seed) {
  // libFuzzer's byte mutations test the scanner but seldom get past it, so they get one turn in 8.
  if (seed % 8 == 0) return LLVMFuzzerMutate(data, size, capacity);
  char* const text = reinterpret_cast<char*>(data);
  return dropjit::fuzz::mutated({text, size}, seed).copy(text, capacity);
}

// NOLINTEND(readability-identifier-naming)
