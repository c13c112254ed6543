#include "jit/cpu/prefetches.hpp"

#include <algorithm>

#include "jit/cpu/instructions.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {
namespace {

/// A kernel with more streams than this prefetches nothing: it is finishing a reduction, whose
/// terms are still in the cache.
constexpr std::size_t max_streams = 12;
/// The longest row that is prefetched a row ahead. Two rows of each stream must roughly fit in the
/// L1 cache.
constexpr std::int64_t widest_prefetched_row = 2048;

Scope row_ahead_of(const Scope& scope) { return scope.of_rows(1, scope.row_tag() + ".ahead"); }

}  // namespace

Prefetches::Prefetches(const Kernel& kernel, const LoopNest& nest, const Streaming& streaming)
    : kernel_(kernel) {
  const std::vector<Pass>& passes = nest.passes;
  const bool has_rows = kernel.tile ? kernel.tile->rows > 1 : passes.size() > 1;
  if (has_rows && kernel.widest <= widest_prefetched_row) {
    rows_ahead_ = std::max<std::int64_t>(divide_up(bytes_ahead, kernel.widest * 4), nest.band_rows);
  }
  const auto add = [&](std::size_t buffer, Ref offset, std::size_t pass) {
    const std::optional<Ref> start = run_start(kernel, offset);
    // Skip strided accesses, and data that all rows share, which is in the cache already.
    if (!start || (has_rows && kernel[*start].rate < Rate::row)) return;
    const auto is_known = [&](const Stream& other) {
      return other.buffer == buffer && other.start == *start;
    };
    if (rows_ahead_ == 0) return streams_.push_back({buffer, *start, pass});
    // Any pass can prefetch the next row, so deal the streams out to keep memory busy in all
    // passes.
    if (std::ranges::none_of(streams_, is_known)) {
      streams_.push_back({buffer, *start, streams_.size() % passes.size()});
    }
  };
  for (std::size_t index = 0; index < passes.size(); ++index) {
    for (const Ref ref : passes[index].instructions) {
      if (kernel[ref].op == Op::load) add(kernel[ref].immediate, kernel[ref].operands[0], index);
    }
    for (const Store& store : passes[index].stores) {
      if (!streaming.covers(store.buffer)) add(store.buffer, store.offset, index);
    }
  }
  if (streams_.size() > max_streams) streams_.clear();
}

void Prefetches::find_row_ahead(const Scope& row) const {
  if (rows_ahead_ == 0) return;
  std::vector<Ref> starts;
  starts.reserve(streams_.size());
  for (const Stream& stream : streams_) starts.push_back(stream.start);
  Scope ahead = row_ahead_of(row);
  ahead.print("prefetches.ll#row_ahead", {{"current_row", row.row()},
                                          {"rows_ahead", rows_ahead_},
                                          {"starts", [&] { print_row_values(ahead, starts); }}});
}

void Prefetches::print(const Scope& vector, std::size_t pass) const {
  const Scope fetched_row = rows_ahead_ > 0 ? row_ahead_of(vector) : vector;
  for (std::size_t number = 0; number < streams_.size(); ++number) {
    const Stream& stream = streams_[number];
    if (stream.pass != pass) continue;
    const Buffer& buffer = kernel_.buffers[stream.buffer];
    const std::string name = text("%prefetch{}{}", number, vector.tag());
    const auto cache_lines = [&] {
      const int bytes = vector.lanes() * bit_width(buffer.element) / 8;
      for (int byte = 0; byte < bytes; byte += cache_line) {
        vector.print("prefetches.ll#cache_line", {{"name", name}, {"byte", byte}});
      }
    };
    vector.print(rows_ahead_ > 0 ? "prefetches.ll#in_row_ahead" : "prefetches.ll#further_along",
                 {{"name", name},
                  {"type", type_name(buffer.element)},
                  {"buffer", "%" + buffer.name},
                  {"start", fetched_row.name(stream.start)},
                  {"bytes_ahead", bytes_ahead},
                  {"cache_lines", cache_lines}});
  }
}

}  // namespace dropjit::jit::cpu
