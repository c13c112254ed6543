#pragma once

// Sizes and spans of time, as people type and read them.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace dropjit::jit {

using Seconds = std::chrono::duration<double>;

/// Reads "500M", "1.5 GiB" or "2gb" as bytes. As in GNU's tools, K and KiB are 1024 and KB is 1000.
/// Throws a `ValueError` that names `setting` and the value.
std::uint64_t parse_size(std::string_view setting, std::string_view value);

/// Reads "7d", "2 weeks" or "1h30m". Throws a `ValueError` that names `setting` and the value.
Seconds parse_age(std::string_view setting, std::string_view value);

/// Such as "512 B" or "1.5 GiB".
std::string format_size(std::uint64_t bytes);

/// Such as "41 ms", "12 min" or "7 d".
std::string format_duration(Seconds duration);

}  // namespace dropjit::jit
