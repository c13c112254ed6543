#pragma once

#include <cstddef>
#include <span>

namespace dropjit::jit {

/// Workspace that one value needs, from the level that writes it to the last that reads it.
struct Reservation {
  std::size_t bytes = 0;
  int first = 0;
  int last = 0;
  std::size_t offset = 0;
};

/// Sets the offsets, so that reservations share memory only if they share no level. Returns the
/// bytes that all take together, and throws `ValueError` if that overflows.
std::size_t pack_workspace(std::span<Reservation> reservations);

}  // namespace dropjit::jit
