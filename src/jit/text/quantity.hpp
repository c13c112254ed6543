#pragma once

#include <cstdint>
#include <string_view>

namespace dropjit::jit {

/// Reads "500M", "1.5 GiB" or "2gb" as bytes. As in GNU's tools, K and KiB are 1024 and KB is 1000.
/// Throws a `ValueError` that names `origin` and the value.
std::uint64_t parse_size(std::string_view origin, std::string_view value);

}  // namespace dropjit::jit
