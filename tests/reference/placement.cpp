#include "reference/placement.hpp"

#include <algorithm>
#include <cstring>

#include "support/tensors.hpp"

namespace reference {
namespace {

constexpr std::int64_t guard_bytes = 256;

Shape shape_of(const dj::Dims& dims) { return {dims.begin(), dims.end()}; }

Array blank(DType dtype, const dj::Shape& stored) {
  Shape shape = shape_of(stored);
  if (is_key(dtype)) shape.pop_back();
  return {dtype, shape, std::vector<Element>(count(shape))};
}

bool repeats_along(const Array& x, std::size_t axis) {
  if (axis >= x.shape.size() || x.shape[axis] < 2) return false;
  const std::vector<std::uint64_t> first = encode(slice(x, axis, 0));
  for (std::int64_t index = 1; index < x.shape[axis]; ++index) {
    if (encode(slice(x, axis, index)) != first) return false;
  }
  return true;
}

Shape draw_strides(Random& random, const Array& x, const Shape& shape, bool may_repeat) {
  Shape inside_out = random.order(shape.size());
  if (random.one_in(2)) {
    std::ranges::sort(inside_out, std::greater());
    // Channels last.
    if (shape.size() > 2 && random.one_in(3)) {
      std::rotate(inside_out.begin(), inside_out.end() - 2, inside_out.end() - 1);
    }
  }
  const int rarely = 2 + static_cast<int>(shape.size());
  Shape strides(shape.size());
  std::int64_t span = 1;
  for (const std::int64_t axis : inside_out) {
    if (may_repeat && repeats_along(x, axis) && !random.one_in(4)) continue;
    if (random.one_in(rarely)) span = random.one_in(2) ? 2 * span : span + 1 + random.below(8);
    strides[axis] = random.one_in(rarely) ? -span : span;
    span *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

}  // namespace

Array read(const dj::Tensor& tensor) {
  return decode(tensor.dtype(), blank(tensor.dtype(), tensor.shape()).shape, test::bits(tensor));
}

Placement::Buffer Placement::place(const Array& x, Random* random, bool may_repeat) {
  Shape shape = x.shape;
  if (is_key(x.dtype)) shape.push_back(2);
  const bool plain = random == nullptr || random->one_in(5);
  const Shape strides = plain ? row_major(shape) : draw_strides(*random, x, shape, may_repeat);
  const auto size = static_cast<std::int64_t>(dj::size_of(x.dtype));

  Buffer buffer{.tensor = {}, .bytes = {}, .places = offsets(shape, strides)};
  const auto [low, high] =
      buffer.places.empty() ? std::ranges::minmax(Shape{0}) : std::ranges::minmax(buffer.places);
  const std::int64_t shift = random != nullptr && random->one_in(2) ? random->below(9) : 0;
  // Only a CPU takes elements that are not aligned to their own size.
  const std::int64_t odd = shift == 3 && test::device() == dj::Device::cpu() ? 1 : 0;
  const std::int64_t origin = guard_bytes + (shift - low) * size + odd;
  buffer.bytes.assign(origin + (high + 1) * size + guard_bytes, std::byte{0xa5});
  const std::vector<std::uint64_t> words = encode(x);
  for (std::size_t i = 0; i < words.size(); ++i) {
    buffer.places[i] = origin + buffer.places[i] * size;
    std::memcpy(&buffer.bytes[buffer.places[i]], &words[i], size);
  }
  const std::shared_ptr<void> memory = test::allocate(buffer.bytes.size());
  test::upload(memory.get(), buffer.bytes.data(), buffer.bytes.size());
  buffer.tensor = {static_cast<void*>(static_cast<std::byte*>(memory.get()) + origin),
                   x.dtype,
                   shape,
                   {.strides = strides, .device = test::device(), .owner = memory}};
  return buffer;
}

Placement::Placement(const Arrays& arguments, Random* random)
    : values_(arguments), keys_by_value_(random == nullptr || random->one_in(2)) {
  for (const Array& x : arguments) buffers_.push_back(place(x, random, true));
}

void Placement::give_outputs(const dj::Compiled& compiled, Random& random) {
  for (const dj::TensorType& type : compiled.result_types(arguments())) {
    std::size_t chosen = buffers_.size();
    for (const std::int64_t which : random.order(values_.size())) {
      const dj::Tensor& tensor = buffers_[which].tensor;
      const bool fits = !values_[which].host && !buffers_[which].written &&
                        type == dj::TensorType{tensor.dtype(), tensor.shape()} &&
                        std::ranges::count(tensor.strides(), 0) == 0;
      if (fits && !random.one_in(3)) chosen = which;
    }
    if (chosen == buffers_.size()) {
      Array stale = blank(type.dtype, type.shape);
      std::ranges::fill(stale.elements, Element{77, 77, 77});
      buffers_.push_back(place(stale, &random, false));
    }
    buffers_[chosen].written = true;
    outputs_.push_back(buffers_[chosen].tensor);
  }
}

std::vector<dj::Argument> Placement::arguments() const {
  std::vector<dj::Argument> result;
  for (std::size_t which = 0; which < values_.size(); ++which) {
    const Array& x = values_[which];
    if (x.dtype == DType::uint64 && x.shape.empty() && keys_by_value_) {
      result.emplace_back(dj::Key(x.elements[0].integer, x.elements[0].offset));
    } else if (!x.host) {
      result.emplace_back(buffers_[which].tensor);
    } else if (x.dtype == DType::float64) {
      result.emplace_back(x.elements[0].real);
    } else if (x.dtype == DType::boolean) {
      result.emplace_back(x.elements[0].integer != 0);
    } else {
      result.emplace_back(x.elements[0].integer);
    }
  }
  return result;
}

Arrays Placement::call(const dj::Compiled& compiled) const {
  const dj::CallOptions options{.device = test::device()};
  std::vector<dj::Tensor> tensors = outputs_;
  if (tensors.empty()) {
    tensors = compiled.call(arguments(), options);
  } else {
    compiled.call_into(tensors, arguments(), options);
  }
  Arrays results;
  for (const dj::Tensor& tensor : tensors) results.push_back(read(tensor));
  return results;
}

bool Placement::intact() const {
  return std::ranges::all_of(buffers_, [](const Buffer& buffer) {
    std::vector<std::byte> now(buffer.bytes.size());
    test::download(now.data(), buffer.tensor.owner().get(), now.size());
    if (buffer.written) {
      for (const std::int64_t at : buffer.places) {
        std::memcpy(&now[at], &buffer.bytes[at], dj::size_of(buffer.tensor.dtype()));
      }
    }
    return now == buffer.bytes;
  });
}

std::string Placement::describe() const {
  std::string text = "strides:";
  for (const Buffer& buffer : buffers_) {
    text.append(buffer.written ? " output " : " ").append(dj::to_string(buffer.tensor.strides()));
  }
  return text;
}

}  // namespace reference
