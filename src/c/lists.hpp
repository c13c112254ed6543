#pragma once

// Reads the arrays that a C caller passes, and fills the caller's output buffers with lists or
// text.

#include <algorithm>
#include <span>
#include <vector>

#include "c/arguments.hpp"

namespace dropjit::c {

/// The `count` items at `items`, which may be null if there are none.
template <class T>
std::span<T> read_list(const Parameter& parameter, T* items, std::int32_t count) {
  if (count < 0) fail("{} has a negative length, {}", to_string(parameter), count);
  if (count > 0) required(parameter, items);
  return {items, static_cast<std::size_t>(count)};
}

/// A caller's output buffer for a list.
template <class T>
struct Room {
  T* items;
  std::int32_t capacity;
  std::int32_t* count;  ///< Receives the list's length. If null, that length must equal `capacity`.

  void write(const Parameter& parameter, const std::vector<T>& list) const {
    const std::span<T> room = read_list(parameter, items, capacity);
    if (count != nullptr ? list.size() > room.size() : list.size() != room.size()) {
      fail("{} has a capacity of {}, but needs {} {}", to_string(parameter), capacity,
           count != nullptr ? "at least" : "exactly", list.size());
    }
    std::ranges::copy(list, room.begin());
    if (count != nullptr) *count = static_cast<std::int32_t>(list.size());
  }

  void clear() const {
    if (items != nullptr) std::fill_n(items, capacity, T{});
    if (count != nullptr) *count = 0;
  }
};

/// Copies `text` and a NUL to `buffer`. With no buffer and no capacity, it gives only the length.
void write_text(std::string_view function, std::string_view text, char* buffer,
                std::size_t capacity, std::size_t* length);

}  // namespace dropjit::c
