#include "operands.hpp"

#include <dropjit/runtime.hpp>

#include "dlpack.hpp"
#include "pytorch.hpp"

namespace dropjit::python {
namespace {

/// Runs `read`, and adds the function's name and the operand's index to any error that it throws.
template <class Read>
void reading(const std::string& function, const char* noun, Py_ssize_t index, const Read& read) {
  const auto placed = [&](const Error& error) {
    return function + ": " + noun + " " + std::to_string(index) + ": " + error.what();
  };
  try {
    read();
  } catch (const TypeError& error) {
    throw TypeError(placed(error));
  } catch (const ValueError& error) {
    throw ValueError(placed(error));
  }
}

void wait_for(Device device, void* stream) {
  const ReleasedGil released;
  synchronize(device, stream);
}

}  // namespace

Operands::Operands(const std::string& function, nb::handle arguments, nb::handle outputs)
    : outputs_(outputs), output_count_(outputs ? Py_SIZE(outputs.ptr()) : 0) {
  const Py_ssize_t count = Py_SIZE(arguments.ptr());
  tensors_.reserve(count + output_count_);  // `arguments_` points into it, so it must not move.
  arguments_.reserve(count);
  for (Py_ssize_t index = 0; index < output_count_; ++index) {
    const nb::handle object = PyTuple_GetItem(outputs.ptr(), index);
    reading(function, "output", index, [&] { add(object, kind_of(object), true); });
  }
  for (Py_ssize_t index = 0; is_flat_ && index < count; ++index) {
    const nb::handle object = PyTuple_GetItem(arguments.ptr(), index);
    reading(function, "argument", index, [&] {
      if (const Kind kind = kind_of(object); kind != Kind::none) {
        arguments_.emplace_back(add(object, kind, false));
      } else if (const std::optional<Argument> scalar = read_scalar(object)) {
        arguments_.push_back(*scalar);
      } else {
        is_flat_ = false;
      }
    });
  }
  if (lead_.precedence == Precedence::device_key) options_.device = lead_.device;
  if (pytorch_data_) pytorch::adopt_settings(pytorch_data_, lead_.device, options_);
}

const Tensor& Operands::add(nb::handle object, Kind kind, bool is_output) {
  const Tensor& tensor = tensors_.emplace_back(view_of(object, kind, Lifetime::call));
  if (is_output && kind == Kind::dlpack) dlpack::require_mutable(object);
  const bool on_gpu = tensor.device().kind == DeviceKind::cuda;
  const bool is_key = tensor.dtype() == DType::uint64 || tensor.dtype() == DType::saved_key;
  Precedence precedence = Precedence::data;
  if (is_key) precedence = on_gpu ? Precedence::device_key : Precedence::host_key;
  if (is_output) precedence = Precedence::output;

  if (precedence > lead_.precedence) lead_ = {precedence, kind, object, tensor.device()};
  if (kind == Kind::pytorch && precedence != Precedence::host_key && (on_gpu || !pytorch_data_)) {
    pytorch_data_ = object;
  }
  has_foreign_gpu_array_ = has_foreign_gpu_array_ || (on_gpu && kind == Kind::dlpack);
  return tensor;
}

// DLPack can make a GPU array ready for a stream, but cannot tell the array's library when a kernel
// has finished with it. So a call on such an array is synchronous.
void Operands::before_run() const {
  if (has_foreign_gpu_array_ && options_.stream != nullptr) {
    wait_for(lead_.device, nullptr);
  }
}

void Operands::after_run() const {
  if (has_foreign_gpu_array_) wait_for(lead_.device, options_.stream);
  for (Py_ssize_t index = 0; index < output_count_; ++index) {
    const nb::handle output = PyTuple_GetItem(outputs_.ptr(), index);
    if (kind_of(output) == Kind::pytorch) pytorch::mark_written(output);
  }
}

}  // namespace dropjit::python
