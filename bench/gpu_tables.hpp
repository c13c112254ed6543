#pragma once

// The GPU benchmark's tables, which compare dropjit's times with the peers' and with the targets.

#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>

#include "gpu_cases.hpp"

namespace gpu_bench {

namespace dj = dropjit;

/// What gpu_peers.py printed: lines of a peer, a case, a dtype and microseconds.
class Figures {
 public:
  /// Skips any line of another form, such as a framework's warning.
  void read(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw dj::Error("cannot read " + path);
    for (std::string line; std::getline(file, line);) {
      std::istringstream words(line);
      Label label;
      double microseconds = 0;
      if (words >> label[0] >> label[1] >> label[2] >> microseconds) times_[label] = microseconds;
    }
  }

  std::optional<double> find(const char* peer, const std::string& name, dj::DType dtype) const {
    const auto found = times_.find({peer, name, to_string(dtype)});
    return found == times_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  using Label = std::array<std::string, 3>;
  std::map<Label, double> times_;
};

inline constexpr std::array block_peers{"eager", "compile", "jax"};

inline void print_peer(std::optional<double> microseconds) {
  if (microseconds) {
    std::printf(" %7.1f", *microseconds);
  } else {
    std::printf(" %7s", "-");
  }
}

inline void print_verdict(bool is_missed, bool is_known) {
  std::printf("  %s\n", is_missed ? "missed" : is_known ? "met" : "unknown");
}

inline void print_block_heading() {
  std::printf("%-28s %7s %7s", "", "dropjit", "of copy");
  for (const char* peer : block_peers) std::printf(" %7s", peer);
  std::printf("  target\n");
}

inline void print_copy_row(dj::DType dtype, double microseconds, std::size_t bytes) {
  std::printf("%-19s %-8s %7.1f  (%.0f GB/s)\n", "copy", to_string(dtype).c_str(), microseconds,
              2e-3 * static_cast<double>(bytes) / microseconds);
}

inline void print_block_row(const gpu_cases::Case& job, dj::DType dtype, double ours, double copy,
                            const Figures& figures) {
  const double share = 100 * (job.tensors / ours) / (2 / copy);
  std::printf("%-19s %-8s %7.1f %6.0f%%", job.name, to_string(dtype).c_str(), ours, share);
  bool is_slower = false;
  bool has_all = true;
  for (const char* peer : block_peers) {
    const std::optional<double> theirs = figures.find(peer, job.name, dtype);
    print_peer(theirs);
    is_slower = is_slower || (theirs && ours > *theirs);
    has_all = has_all && theirs;
  }
  print_verdict(job.fused ? is_slower : share < 90, !job.fused || has_all);
}

inline void print_attention_heading() {
  std::printf("%-28s %7s %7s %7s  target\n", "", "dropjit", "TFLOP/s", "flash");
}

inline void print_attention_row(const std::string& name, double ours, double operations,
                                std::optional<double> flash) {
  std::printf("%-28s %7.1f %7.0f", name.c_str(), ours, 1e-6 * operations / ours);
  print_peer(flash);
  print_verdict(flash && ours > *flash, flash.has_value());
}

}  // namespace gpu_bench
