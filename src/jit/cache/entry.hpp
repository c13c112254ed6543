#pragma once

// The file format of a cache entry, which docs/cache.md specifies. Every later release must still
// read version 1. A change to the layout needs a new version, but a new metadata field does not.

#include <dropjit/cache.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jit/emit/compiler.hpp"

namespace dropjit::jit {

inline constexpr std::uint32_t entry_format = 1;
inline constexpr std::size_t entry_header_size = 24;
inline constexpr std::size_t entry_id_digits = 32;

/// What an entry says about itself.
struct Metadata {
  Description description;
  Toolchain toolchain;
  std::string release;  ///< The version of dropjit that wrote it.
  std::chrono::microseconds compile_time{};
  std::chrono::sys_seconds created{};
};

struct Entry {
  Metadata metadata;
  std::string source;
  std::string binary;
};

/// The fields of `metadata` that tell kernels apart, each with the name that it is stored under.
/// The values are pointers into `metadata`, and are `const` if it is.
template <class MetadataType>
auto labelled_parts(MetadataType& metadata) {
  struct Part {
    std::string_view name;
    decltype(&metadata.release) value;
  };
  auto& [description, toolchain, release, compile_time, created] = metadata;
  return std::array<Part, 10>{{{"program", &description.program},
                               {"kernel", &description.kernel},
                               {"shapes", &description.shapes},
                               {"strides", &description.strides},
                               {"dtypes", &description.dtypes},
                               {"batching", &description.batching},
                               {"target", &toolchain.target},
                               {"features", &toolchain.features},
                               {"compiler", &toolchain.compiler},
                               {"options", &toolchain.options}}};
}

/// Every field of `metadata` as an entry stores it: its name, and its value as text.
std::vector<std::pair<std::string_view, std::string>> stored_fields(Metadata metadata);

/// An entry's id: a hash, in hexadecimal, of everything that determines the binary.
std::string entry_id(std::string_view source, const Toolchain& toolchain);

/// The first digits of an id: enough to find the entry by.
inline std::string_view short_id(std::string_view id) { return id.substr(0, 12); }

/// The sizes of an entry's sections.
struct EntryHeader {
  std::size_t metadata_size = 0;
  std::size_t source_size = 0;
  std::size_t binary_size = 0;
};

/// Throws `Error` if the entry is too large for the format.
std::string encode_entry(const Entry& entry);

// The decoders throw `DamagedEntry`, and allocate no more than the bytes they are given.

/// Reads the header from `start`, and checks its section sizes against the file's real size, so
/// that it is safe to allocate memory for the sections.
EntryHeader decode_header(std::string_view start, std::uint64_t file_size);
/// Reads the section that follows the header. The checksum is not looked at.
Metadata decode_metadata(std::string_view section);
/// Reads and checks a whole file.
Entry decode_entry(std::string_view bytes);

}  // namespace dropjit::jit
