#include "c/lists.hpp"

namespace dropjit::c {

void write_text(std::string_view function, std::string_view text, char* buffer,
                std::size_t capacity, std::size_t* length) {
  const bool only_measures = buffer == nullptr && capacity == 0 && length != nullptr;
  if (!only_measures) {
    required({function, "text"}, buffer);
    if (capacity <= text.size()) {
      fail("{}: text has a capacity of {}, but needs at least {}", function, capacity,
           text.size() + 1);
    }
    buffer[text.copy(buffer, text.size())] = '\0';
  }
  if (length != nullptr) *length = text.size();
}

}  // namespace dropjit::c
