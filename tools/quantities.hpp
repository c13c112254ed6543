#pragma once

// Parses and formats sizes and times, in the forms that people write.

#include <dropjit/cache.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace dropjit::tools {

/// Reads a size as the library does. Throws a `ValueError` that names `origin` and the value.
inline std::uint64_t parse_size(std::string_view origin, std::string_view value) {
  return parse_cache_size(value, origin);
}

using Seconds = std::chrono::duration<double>;

/// Reads "7d", "2 weeks" or "1h30m". Throws a `ValueError` that names `option` and the value.
Seconds parse_age(std::string_view option, std::string_view value);

/// Such as "512 B" or "1.5 GiB".
std::string format_size(std::uint64_t bytes);

/// Such as "41 ms", "12 min" or "7 d".
std::string format_duration(Seconds duration);

/// Formats `time` as RFC 3339, in UTC, clamped to the years 1970 to 9999.
std::string timestamp(CacheFile::Time time);

}  // namespace dropjit::tools
