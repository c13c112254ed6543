#include "jit/runtime/signature.hpp"

#include <bit>
#include <memory>

#include "jit/tensor/overlap.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The device of the first tensor argument that is not a key, else of the first output, else the
/// one in the options.
Device choose_device(const CallRequest& request) {
  for (const Argument& argument : request.arguments) {
    if (argument.tensor() != nullptr && !is_key(argument.dtype()))
      return argument.tensor()->device();
  }
  if (request.outputs && !request.outputs->empty()) return request.outputs->front().device();
  return request.options.device.value_or(Device::cpu());
}

}  // namespace

Signature::Signature(std::string_view program, const CallRequest& request)
    : device_(choose_device(request)), arguments_(request.arguments.size()) {
  const std::size_t outputs = request.outputs ? request.outputs->size() : 0;
  if (arguments_ > max_arguments || outputs > max_arguments) {
    fail("{}: {} arguments and {} outputs are past the limit of {} each", program, arguments_,
         outputs, max_arguments);
  }
  if (request.settings.size() > max_settings) {
    fail("{}: {} settings are past the limit of {}", program, request.settings.size(),
         max_settings);
  }
  if (request.options.device && *request.options.device != device_) {
    fail("{}: the call asks for {}, but its tensors are on {}", program, *request.options.device,
         device_);
  }
  std::uninitialized_fill_n(overwritten_by_.data(), arguments_, std::nullopt);
  add(device_.kind == DeviceKind::cpu ? -1 : device_.index);
  add(static_cast<std::int64_t>(arguments_));
  add(request.outputs ? static_cast<std::int64_t>(outputs) : -1);
  for (std::size_t index = 0; index < outputs; ++index) {
    check_output(program, request, index);
    add((*request.outputs)[index]);
  }
  for (std::size_t index = 0; index < arguments_; ++index) {
    const Argument& argument = request.arguments[index];
    if (argument.tensor() == nullptr) {
      add(-1 - static_cast<std::int64_t>(argument.dtype()));
      continue;
    }
    if (!is_usable_on(*argument.tensor(), device_)) {
      fail("{}: argument {} is on {}, but the call runs on {}", program, index,
           argument.tensor()->device(), device_);
    }
    add(*argument.tensor());
    add(static_cast<std::int64_t>(overwritten_by_[index].value_or(max_arguments)));
  }
  for (const std::int64_t setting : request.settings) add(setting);
}

std::size_t Signature::hash() const {
  std::size_t hash = 0;
  for (const std::int64_t number : numbers())
    hash = std::rotl(hash, 11) + static_cast<std::size_t>(number);
  return hash;
}

void Signature::add(const Tensor& tensor) {
  add(static_cast<std::int64_t>(tensor.dtype()));
  add(static_cast<std::int64_t>(tensor.rank()));
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    add(tensor.shape()[axis]);
    add(tensor.shape()[axis] > 1 ? tensor.strides()[axis] : 0);
  }
}

void Signature::check_output(std::string_view program, const CallRequest& request,
                             std::size_t index) {
  const Tensor& output = (*request.outputs)[index];
  if (output.read_only()) fail("{}: output {} is read-only", program, index);
  if (output.device() != device_) {
    fail("{}: output {} is on {}, but the call runs on {}", program, index, output.device(),
         device_);
  }
  for (std::size_t other = 0; other < index; ++other) {
    if (overlap(output, (*request.outputs)[other]) != Overlap::none) {
      fail("{}: output {} overlaps output {}", program, index, other);
    }
  }
  for (std::size_t argument = 0; argument < arguments_; ++argument) {
    const Tensor* input = request.arguments[argument].tensor();
    const Overlap shared = input != nullptr ? overlap(output, *input) : Overlap::none;
    if (shared == Overlap::partial) {
      fail("{}: output {} partly overlaps argument {}: it must be the very same view, or apart",
           program, index, argument);
    }
    if (shared == Overlap::same) overwritten_by_[argument] = index;
  }
}

}  // namespace dropjit::jit
