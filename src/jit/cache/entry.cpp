#include "jit/cache/entry.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <charconv>

#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

constexpr std::string_view magic{"dropjit\0", 8};
constexpr std::size_t checksum_size = 8;
constexpr std::uint64_t max_metadata_size = std::uint64_t{1} << 20;
constexpr std::uint64_t max_entry_size = std::uint64_t{256} << 20;

void put_integer(std::string& bytes, std::uint64_t value, std::size_t width = 4) {
  for (std::size_t i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
}

void put_string(std::string& bytes, std::string_view value) {
  put_integer(bytes, value.size());
  bytes += value;
}

/// Consumes bytes from the front, and never reads past their end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) fail<DamagedEntry>("a field runs past the end of its section");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t integer(std::size_t width = 4) {
    const std::string_view digits = bytes(width);
    std::uint64_t value = 0;
    for (std::size_t i = width; i-- > 0;) value = value << 8 | static_cast<std::uint8_t>(digits[i]);
    return value;
  }

  std::string_view string() { return bytes(integer()); }

 private:
  std::string_view rest_;
};

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::int64_t decimal(std::string_view name, std::string_view digits) {
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (failure != std::errc{} || end != digits.data() + digits.size())
    fail<DamagedEntry>("its {} is not a number", name);
  return value;
}

std::string encode_metadata(const Metadata& metadata) {
  std::string section;
  for (const auto& [name, value] : stored_fields(metadata)) {
    put_string(section, name);
    put_string(section, value);
  }
  return section;
}

}  // namespace

std::vector<std::pair<std::string_view, std::string>> stored_fields(Metadata metadata) {
  std::vector<std::pair<std::string_view, std::string>> fields;
  for (const auto& part : labelled_parts(metadata)) {
    fields.emplace_back(part.name, std::move(*part.value));
  }
  fields.emplace_back("release", std::move(metadata.release));
  fields.emplace_back("compile_microseconds", std::to_string(metadata.compile_time.count()));
  fields.emplace_back("created", std::to_string(metadata.created.time_since_epoch().count()));
  return fields;
}

std::string entry_id(std::string_view source, const Toolchain& toolchain) {
  // The binding names every member, so a new member of `Toolchain` is a compile error here. Left
  // out of the hash, it would cause stale cache hits.
  const auto& [compiler, options, target, features] = toolchain;
  std::string key;
  for (const std::string* part : {&compiler, &options, &target, &features}) put_string(key, *part);
  put_string(key, source);
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string encode_entry(const Entry& entry) {
  const std::string metadata = encode_metadata(entry.metadata);
  const std::array sections{&metadata, &entry.source, &entry.binary};
  std::string bytes(magic);
  put_integer(bytes, entry_format);
  for (const std::string* section : sections) put_integer(bytes, section->size());
  for (const std::string* section : sections) bytes += *section;
  put_integer(bytes, checksum(bytes), checksum_size);
  if (metadata.size() > max_metadata_size || bytes.size() > max_entry_size) {
    fail<Error>("an entry of {} bytes, {} of them metadata, is too large for the format",
                bytes.size(), metadata.size());
  }
  return bytes;
}

EntryHeader decode_header(std::string_view start, std::uint64_t file_size) {
  if (start.size() < entry_header_size) fail<DamagedEntry>("it is too short to hold a header");
  Reader reader(start);
  if (reader.bytes(magic.size()) != magic) fail<DamagedEntry>("it does not start as an entry does");
  if (const std::uint64_t format = reader.integer(); format != entry_format) {
    fail<DamagedEntry>("its header says format {}, not {}", format, entry_format);
  }
  const EntryHeader header{reader.integer(), reader.integer(), reader.integer()};
  const std::uint64_t size = std::uint64_t{entry_header_size} + header.metadata_size +
                             header.source_size + header.binary_size + checksum_size;
  if (size != file_size) {
    fail<DamagedEntry>("its header promises {} bytes, but it has {}", size, file_size);
  }
  if (header.metadata_size > max_metadata_size || size > max_entry_size) {
    fail<DamagedEntry>("it is larger than the format allows");
  }
  return header;
}

Metadata decode_metadata(std::string_view section) {
  Metadata metadata;
  for (Reader reader(section); !reader.done();) {
    const std::string_view name = reader.string();
    const std::string_view value = reader.string();
    for (const auto& part : labelled_parts(metadata)) {
      if (part.name == name) *part.value = value;
    }
    if (name == "release") {
      metadata.release = value;
    } else if (name == "compile_microseconds") {
      metadata.compile_time = std::chrono::microseconds(decimal(name, value));
    } else if (name == "created") {
      metadata.created = std::chrono::sys_seconds(std::chrono::seconds(decimal(name, value)));
    }
  }
  return metadata;
}

Entry decode_entry(std::string_view bytes) {
  const EntryHeader header = decode_header(bytes, bytes.size());
  const std::string_view content = bytes.substr(0, bytes.size() - checksum_size);
  if (Reader(bytes.substr(content.size())).integer(checksum_size) != checksum(content)) {
    fail<DamagedEntry>("its checksum does not match");
  }
  Reader reader(content.substr(entry_header_size));
  return {.metadata = decode_metadata(reader.bytes(header.metadata_size)),
          .source = std::string(reader.bytes(header.source_size)),
          .binary = std::string(reader.bytes(header.binary_size))};
}

}  // namespace dropjit::jit
