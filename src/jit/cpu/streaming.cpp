#include "jit/cpu/streaming.hpp"

#include <algorithm>
#include <bit>

namespace dropjit::jit::cpu {
namespace {

/// Together with its inputs, a result of this size overflows the 32 MiB of cache that most cores
/// can use. So the next reader would not find the result in the cache even after normal stores.
constexpr double least_streamed_bytes = 16 << 20;

/// Whether `store` is large, and fills whole vectors of `lanes`, and whole cache lines if its
/// buffer starts on one.
bool is_worth_streaming(const Kernel& kernel, const Store& store, int lanes) {
  const std::optional<Ref> start = run_start(kernel, store.offset);
  const int bytes = bit_width(kernel.buffers[store.buffer].element) / 8;
  if (!start || store.packed || bytes < 2 || !kernel.tile) return false;
  const int line = cache_line / bytes;
  const double elements = static_cast<double>(kernel[kernel.tiles].immediate) *
                          static_cast<double>(kernel.tile->rows * kernel.widest);
  return elements * bytes >= least_streamed_bytes && ends_on(kernel, std::max(line, lanes)) &&
         kernel[*start].zero_bits >= std::countr_zero(static_cast<unsigned>(line));
}

}  // namespace

Streaming::Streaming(const Kernel& kernel, const LoopNest& nest, const Processor& processor)
    : kernel_(kernel) {
  if (!processor.can_stream) return;
  const std::vector<Store>& stores = nest.passes.back().stores;
  for (const Store& store : stores) buffers_.insert(store.buffer);
  for (const Store& store : stores) {
    if (!is_worth_streaming(kernel, store, nest.lanes)) buffers_.erase(store.buffer);
  }
  for (const Ref load : all_of(kernel, Op::load)) inputs_.insert(kernel[load].immediate);
}

std::string Streaming::streams(std::size_t buffer, std::size_t inputs) const {
  return text("%{}.streams{}", kernel_.buffers[buffer].name, inputs);
}

void Streaming::decide(const Scope& launch) const {
  for (const std::size_t buffer : buffers_) {
    const Slot slots[] = {{"buffer", "%" + kernel_.buffers[buffer].name}};
    const auto inputs = [&] {
      for (std::size_t count = 0; const std::size_t input : inputs_) {
        launch.print("streaming.ll#is_apart",
                     {{"name", streams(buffer, count + 1)},
                      {"so_far", streams(buffer, count)},
                      {"input", "%" + kernel_.buffers[input].name}},
                     slots);
        ++count;
      }
    };
    launch.print("streaming.ll#decide", {{"last_in_line", cache_line - 1}, {"inputs", inputs}},
                 slots);
  }
}

void Streaming::store(Scope& vector, const std::string& name, const Store& store) const {
  const Buffer& buffer = kernel_.buffers[store.buffer];
  const int bytes = vector.lanes() * bit_width(buffer.element) / 8;
  vector.print("streaming.ll#store", {{"name", name},
                                      {"value", vector.value(store.value)},
                                      {"type", type_name(buffer.element)},
                                      {"vector", type_name(buffer.element, vector.lanes())},
                                      {"buffer", "%" + buffer.name},
                                      {"start", vector.name(*run_start(kernel_, store.offset))},
                                      {"streams", streams(store.buffer, inputs_.size())},
                                      {"bytes_ahead", bytes_ahead},
                                      {"alignment", std::min(bytes, cache_line)}});
}

void Streaming::finish(const Scope& launch) const {
  if (!buffers_.empty()) launch.print("streaming.ll#finish");
}

}  // namespace dropjit::jit::cpu
