#include "xla_call.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

namespace dropjit::python::xla {
namespace {

thread_local const Call* current_call = nullptr;

/// Makes the argument struct for one of XLA's functions: a header, then `fields`, then zeros.
template <class Request, class... Fields>
Request request(Fields... fields) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
  return {Header{sizeof(Request), nullptr}, fields...};
#pragma GCC diagnostic pop
}

DType dtype_of(const Buffer& buffer) {
  switch (buffer.dtype) {
    case pred: return DType::boolean;
    case u8: return DType::uint8;
    case s8: return DType::int8;
    case s16: return DType::int16;
    case s32: return DType::int32;
    case s64: return DType::int64;
    case f16: return DType::float16;
    case bf16: return DType::bfloat16;
    case f32: return DType::float32;
    case f64: return DType::float64;
    default: break;
  }
  if (buffer.dtype == u32 && buffer.rank > 0 && buffer.dims[buffer.rank - 1] == 4) {
    return DType::uint64;
  }
  throw TypeError("there is no dtype for XLA's element type " + std::to_string(buffer.dtype));
}

std::vector<Tensor> views_of(const Buffers& list, Device device) {
  std::vector<Tensor> views;
  views.reserve(static_cast<std::size_t>(list.size));
  for (const Buffer* buffer : std::span(list.buffers, static_cast<std::size_t>(list.size))) {
    const DType dtype = dtype_of(*buffer);
    Shape shape(std::span(buffer->dims, static_cast<std::size_t>(buffer->rank)));
    if (dtype == DType::uint64) shape[shape.size() - 1] = 2;
    views.emplace_back(buffer->data, dtype, shape, ViewOptions{.device = device});
  }
  return views;
}

/// Tasks that any thread may take. The calling thread takes every task that is left, so it waits
/// only for tasks that are already running. It never waits for the pool, which may be busy, or may
/// have the calling thread as its only thread.
class Tasks {
 public:
  Tasks(int count, const std::function<void(int)>& task)
      : count_(count), task_(task), unfinished_(count) {}

  /// Runs tasks until none is left. A thread that arrives after the last task was taken does not
  /// touch `task_`, which may be dangling by then.
  void take_all() {
    for (int index = next_++; index < count_; index = next_++) {
      task_(index);
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }

  void wait() const {
    // The tasks take tiles from each other, so they finish at nearly the same time. Yield for a
    // while before sleeping, since the wait is usually shorter than a wake-up.
    constexpr int most_yields = 256;
    for (int left = unfinished_, yields = 0; left != 0; left = unfinished_) {
      ++yields <= most_yields ? std::this_thread::yield() : unfinished_.wait(left);
    }
  }

 private:
  int count_;
  const std::function<void(int)>& task_;
  std::atomic<int> next_ = 0;
  std::atomic<int> unfinished_;
};

using SharedTasks = std::shared_ptr<Tasks>;

void help(void* tasks) {
  const std::unique_ptr<SharedTasks> owned(static_cast<SharedTasks*>(tasks));
  (*owned)->take_all();
}

}  // namespace

Call::Call(const CallFrame& frame)
    : frame_(frame), api_(*frame.api), outer_(std::exchange(current_call, this)) {}

Call::~Call() { current_call = outer_; }

const Call& Call::current() { return *current_call; }

std::string_view Call::attribute(std::string_view name) const {
  const auto view = [](const Bytes* bytes) { return std::string_view(bytes->data, bytes->size); };
  const Attributes& all = frame_.attributes;
  for (std::int64_t index = 0; index < all.size; ++index) {
    if (all.kinds[index] == string_attribute && view(all.names[index]) == name) {
      return view(static_cast<const Bytes*>(all.values[index]));
    }
  }
  throw TypeError("the custom call lacks the string attribute '" + std::string(name) + "'");
}

std::vector<Tensor> Call::arguments(Device device) const {
  return views_of(frame_.arguments, device);
}

std::vector<Tensor> Call::results(Device device) const { return views_of(frame_.results, device); }

Device Call::gpu() const {
  auto device = request<GetDevice>(frame_.context);
  require("its device", api_.get_device(&device));
  return Device::cuda(device.ordinal);
}

void* Call::stream() const {
  auto stream = request<GetStream>(frame_.context);
  require("its stream", api_.get_stream(&stream));
  return stream.stream;
}

std::shared_ptr<void> Call::allocate(std::size_t bytes) const {
  auto memory = request<Allocate>(frame_.context, bytes, std::size_t{16});
  require(std::to_string(bytes) + " bytes of workspace", api_.allocate(&memory));
  return {memory.data, [this, bytes](void* data) {
            auto freed = request<Free>(frame_.context, bytes, data);
            succeeded(api_.free(&freed));
          }};
}

void Call::parallel_for(int count, const std::function<void(int)>& task) const {
  std::int64_t threads = 0;  // Stays 0 if XLA runs without a thread pool.
  auto pool = request<CountThreads>(frame_.context, &threads);
  succeeded(api_.count_threads(&pool));

  const SharedTasks tasks = std::make_shared<Tasks>(count, task);
  for (std::int64_t helper = 1; helper < std::min<std::int64_t>(count, threads); ++helper) {
    // Nothing may throw from here on, since a helper may be running a task already.
    auto* share = new (std::nothrow) SharedTasks(tasks);
    auto work = request<Schedule>(frame_.context, help, static_cast<void*>(share));
    if (share != nullptr && !succeeded(api_.schedule(&work))) delete share;
  }
  tasks->take_all();
  tasks->wait();
}

bool Call::succeeded(Failure* failure) const {
  if (failure == nullptr) return true;
  auto destroyed = request<DestroyFailure>(failure);
  api_.destroy_failure(&destroyed);
  return false;
}

void Call::require(std::string_view wanted, Failure* failure) const {
  if (failure == nullptr) return;
  auto details = request<ReadFailure>(failure);
  api_.read_failure(&details);
  const std::string message = "XLA did not give " + std::string(wanted) + ": " + details.message;
  succeeded(failure);
  throw Error(message);
}

}  // namespace dropjit::python::xla
