#include "jit/cpu/prefetches.hpp"

#include <algorithm>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {
namespace {

constexpr int cache_line = 64;
constexpr std::int64_t bytes_ahead = 2048;
/// A kernel with more is finishing a reduction, whose terms are still in the cache.
constexpr std::size_t max_streams = 12;
/// Two rows of each stream must fit the nearest cache, or nearly.
constexpr std::int64_t widest_prefetched_row = 2048;

Block ahead_of(const Block& block) { return block.of_rows(1, block.row().substr(4) + ".ahead"); }

}  // namespace

Prefetches::Prefetches(const Kernel& kernel, const std::vector<Pass>& passes, int squad_rows)
    : kernel_(kernel) {
  const bool has_rows = kernel.tile ? kernel.tile->rows > 1 : passes.size() > 1;
  if (has_rows && kernel.widest <= widest_prefetched_row) {
    rows_ahead_ = std::max<std::int64_t>(divide_up(bytes_ahead, kernel.widest * 4), squad_rows);
  }
  const auto add = [&](std::size_t buffer, Ref offset, std::size_t pass) {
    const std::optional<Ref> start = run_start(kernel, offset);
    // What every row shares is in the cache already.
    if (!start || (has_rows && kernel[*start].rate < Rate::row)) return;
    const auto is_known = [&](const Stream& other) {
      return other.buffer == buffer && other.start == *start;
    };
    if (rows_ahead_ == 0) return streams_.push_back({buffer, *start, pass});
    // Any pass can fetch the next row, so they share the work and memory is never idle.
    if (std::ranges::none_of(streams_, is_known)) {
      streams_.push_back({buffer, *start, streams_.size() % passes.size()});
    }
  };
  for (std::size_t index = 0; index < passes.size(); ++index) {
    for (const Ref ref : passes[index].instructions) {
      if (kernel[ref].op == Op::load) add(kernel[ref].immediate, kernel[ref].operands[0], index);
    }
    for (const Store& store : passes[index].stores) add(store.buffer, store.offset, index);
  }
  if (streams_.size() > max_streams) streams_.clear();
}

void Prefetches::start_row(Block& row) const {
  if (rows_ahead_ == 0) return;
  Block later = ahead_of(row);
  later.line("{} = add i64 {}, {}", later.row(), row.row(), rows_ahead_);
  std::vector<Ref> starts;
  starts.reserve(streams_.size());
  for (const Stream& stream : streams_) starts.push_back(stream.start);
  print_row_values(later, kernel_, starts);
  row.append(later.text());
}

void Prefetches::print(Block& block, std::size_t index, const Cursor& cursor) const {
  const Block later = ahead_of(block);
  for (std::size_t number = 0; number < streams_.size(); ++number) {
    const auto [buffer, start, pass] = streams_[number];
    if (pass != index) continue;
    const Scalar element = kernel_.buffers[buffer].element;
    const std::string name = text("%prefetch{}", number);
    if (rows_ahead_ > 0) {
      block.line("{}.row = getelementptr {}, ptr %{}, i64 {}", name, type_name(element),
                 kernel_.buffers[buffer].name, later.name(start));
    } else {
      block.line("{}.here = getelementptr {}, ptr %{}, i64 {}", name, type_name(element),
                 kernel_.buffers[buffer].name, block.name(start));
      block.line("{0}.row = getelementptr i8, ptr {0}.here, i64 {1}", name, bytes_ahead);
    }
    block.line("{0} = getelementptr {1}, ptr {0}.row, i64 {2}", name, type_name(element),
               cursor.column);
    for (int byte = 0; byte < block.lanes() * bit_width(element) / 8; byte += cache_line) {
      block.line("{0}.{1} = getelementptr i8, ptr {0}, i64 {1}", name, byte);
      block.line("call void @llvm.prefetch.p0(ptr {}.{}, i32 0, i32 3, i32 1)", name, byte);
    }
  }
}

}  // namespace dropjit::jit::cpu
