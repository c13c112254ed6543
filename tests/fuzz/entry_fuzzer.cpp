// Fuzzes the parser of cache entries. Any bytes must either be refused as damaged, or give an entry
// that survives being written and read again. The script `run` builds and runs this fuzzer.

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdlib>
#include <optional>

#include "jit/cache/entry.hpp"

namespace {

using namespace dropjit::jit;

void check_file(std::string_view bytes) {
  std::optional<Entry> entry;
  try {
    entry = decode_entry(bytes);
  } catch (const dropjit::DamagedEntry&) {
    return;
  }
  const std::string written = encode_entry(*entry);
  const Entry again = decode_entry(written);
  if (again.source != entry->source || again.binary != entry->binary ||
      encode_entry(again) != written) {
    std::abort();
  }
}

void append(std::string& bytes, std::uint64_t value, int width) {
  for (; width > 0; --width, value >>= 8) bytes += static_cast<char>(value);
}

/// Appends the right checksum, which no mutation would find by itself.
std::string sealed(std::string bytes) {
  append(bytes, XXH3_64bits(bytes.data(), bytes.size()), 8);
  return bytes;
}

/// An entry's file with a valid header and checksum around `metadata`, which may be any bytes.
std::string around_metadata(std::string_view metadata) {
  std::string bytes("dropjit\0", 8);
  for (const std::size_t word : {std::size_t{entry_format}, metadata.size(), {}, {}}) {
    append(bytes, word, 4);
  }
  return sealed(bytes.append(metadata));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  check_file(bytes);
  if (size >= 8) check_file(sealed(std::string(bytes.substr(0, size - 8))));
  if (size >= entry_header_size) check_file(around_metadata(bytes.substr(entry_header_size)));
  return 0;
}
