// Times dropout and the fused blocks, or attention, on cuda:0. Beside each time, it prints the
// times that gpu_peers.py measured for the same shape.

#include <span>

#include "gpu_cases.hpp"
#include "gpu_tables.hpp"
#include "gpu_timing.hpp"

namespace gpu_bench {
namespace {

constexpr const char* usage =
    "usage: bench_gpu [--quick | --compile] BATCH ROWS COLUMNS [PEER_FIGURES...]\n"
    "       bench_gpu [--quick | --compile] attention BATCH HEADS TOKENS [PEER_FIGURES...]\n"
    "--quick times a single replay. --compile only leaves the kernels in the disk cache.";

struct Request {
  bool is_quick = false;
  bool only_compiles = false;
  bool is_attention = false;
  dj::Shape shape;
  Figures figures;
};

Request parse(std::span<char*> words) {
  const auto take = [&](std::string_view word) {
    const bool is_next = !words.empty() && words[0] == word;
    if (is_next) words = words.subspan(1);
    return is_next;
  };
  Request request;
  request.is_quick = take("--quick");
  request.only_compiles = !request.is_quick && take("--compile");
  request.is_attention = take("attention");
  if (words.size() < 3) throw dj::Error(usage);
  for (const char* word : words.first(3)) {
    char* end = nullptr;
    request.shape.push_back(std::strtoll(word, &end, 10));
    if (request.shape.back() <= 0 || *end != '\0') throw dj::Error(usage);
  }
  for (const char* path : words.subspan(3)) request.figures.read(path);
  return request;
}

/// The tensors of one call.
struct Set {
  dj::Tensors inputs;
  dj::Tensors outputs;

  std::vector<dj::Argument> arguments(std::size_t count) const {
    std::vector<dj::Argument> all{dj::key(42)};
    for (const dj::Tensor& input : std::span(inputs).first(count)) all.emplace_back(input);
    return all;
  }
};

class Benchmark {
 public:
  explicit Benchmark(Request request) : request_(std::move(request)), timer_(request_.is_quick) {}

  /// Runs the cases, and returns whether all of them succeeded.
  bool run() {
    if (request_.is_attention) {
      if (!request_.only_compiles) print_attention_heading();
      for (const std::int64_t head_size : {64, 128}) run_attention(head_size);
    } else {
      if (!request_.only_compiles) print_block_heading();
      for (const dj::DType dtype : {dj::DType::float32, dj::DType::bfloat16}) run_blocks(dtype);
      run_small_call();
    }
    return !has_failed_;
  }

 private:
  using Shapes = std::vector<dj::Shape>;

  std::vector<Set> make_sets(dj::DType dtype, const Shapes& inputs, const Shapes& outputs) const {
    std::vector<Set> sets(request_.only_compiles ? 1 : timer_.set_count(bytes(dtype, inputs[0])));
    Noise noise(dtype);
    for (Set& set : sets) {
      for (const dj::Shape& shape : inputs) {
        set.inputs.push_back(request_.only_compiles ? uninitialised(dtype, shape) : noise(shape));
      }
      for (const dj::Shape& shape : outputs) set.outputs.push_back(uninitialised(dtype, shape));
    }
    return sets;
  }

  /// The microseconds of a call on a key and the first `input_count` inputs. Returns nothing if the
  /// program is only to be compiled, or if it fails. A failure does not stop the other cases.
  std::optional<double> measure(const std::string& name, const dj::Function& program,
                                const std::vector<Set>& sets, std::size_t input_count) try {
    dj::RuntimeOptions options;
    options.allocator = reusing_allocator();
    const dj::Compiled function = dj::Runtime(options).jit(program, {.name = name});
    const std::size_t results = function.result_types(sets[0].arguments(input_count)).size();
    const auto outputs = [&](std::size_t set) {
      return std::span(sets[set].outputs).first(results);
    };
    if (request_.only_compiles) {
      function.prepare(sets[0].arguments(input_count), outputs(0));
      return std::nullopt;
    }
    const Call call = [&](std::size_t set, CUstream stream) {
      function.call_into(outputs(set), sets[set].arguments(input_count), {.stream = stream});
    };
    return timer_.microseconds(call, sets.size());
  } catch (const std::exception& error) {
    std::printf("%s failed in %s: %s\n", name.c_str(), to_string(sets[0].inputs[0].dtype()).c_str(),
                error.what());
    has_failed_ = true;
    return std::nullopt;
  }

  double measure_copy(const std::vector<Set>& sets) const {
    const Call call = [&](std::size_t set, CUstream stream) {
      const dj::Tensor& from = sets[set].inputs[0];
      check(cuMemcpyDtoDAsync(address(sets[set].outputs[0]), address(from), bytes(from), stream));
    };
    return timer_.microseconds(call, sets.size());
  }

  void run_blocks(dj::DType dtype) {
    const dj::Shape& shape = request_.shape;
    const dj::Shape row{shape[2]};
    const std::vector<Set> sets = make_sets(dtype, {shape, row, shape}, {shape, row});
    double copy = 0;
    if (!request_.only_compiles) {
      copy = measure_copy(sets);
      print_copy_row(dtype, copy, bytes(dtype, shape));
    }
    for (const gpu_cases::Case& job : gpu_cases::blocks()) {
      if (const auto ours = measure(job.name, job.function, sets, 3)) {
        print_block_row(job, dtype, *ours, copy, request_.figures);
      }
    }
  }

  /// Times a small call on the host. Replaying a graph hides that cost, but it limits the speed of
  /// an eager model with small tensors.
  void run_small_call() const {
    const dj::Tensor x = uninitialised(dj::DType::float32, {64});
    const dj::Compiled dropout =
        dj::Runtime().jit([](dj::Value key, dj::Value y) { return dj::dropout(key, y, 0.1); });
    dropout.prepare({dj::key(42), x}, x);
    if (request_.only_compiles) return;
    const Call call = [&](std::size_t /*set*/, CUstream stream) {
      dropout.call_into(x, {dj::key(42), x}, {.stream = stream});
    };
    std::printf("Outside a graph, a call takes the host %.1f.\n", timer_.host_microseconds(call));
  }

  /// The gradients need the forward's result, so the backward is timed together with the forward.
  void run_attention(std::int64_t head_size) {
    constexpr dj::DType dtype = dj::DType::bfloat16;
    dj::Shape shape = request_.shape;
    shape.push_back(head_size);
    const std::vector<Set> sets = make_sets(dtype, Shapes(4, shape), Shapes(3, shape));
    const auto run_case = [&](const std::string& name, const dj::Function& program,
                              std::size_t input_count, double operations) {
      if (const auto ours = measure(name, program, sets, input_count)) {
        print_attention_row(name, *ours, operations, request_.figures.find("flash", name, dtype));
      }
    };
    for (const bool is_causal : {false, true}) {
      const std::string name = (is_causal ? "causal-" : "full-") + std::to_string(head_size);
      // The floating-point operations of one matrix product. Forward has two products, and backward
      // five.
      const double product =
          static_cast<double>(dj::element_count(shape) * shape[2]) * (is_causal ? 1 : 2);
      run_case(name + "-forward", gpu_cases::attention(is_causal), 3, 2 * product);
      run_case(name + "-and-backward", gpu_cases::attention_backward(is_causal), 4, 7 * product);
    }
  }

  Request request_;
  Timer timer_;
  bool has_failed_ = false;
};

}  // namespace
}  // namespace gpu_bench

int main(int argc, char** argv) try {
  using namespace gpu_bench;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // A run that is cut off keeps the rows so far.
  const Request request = parse(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  const std::string device = start_cuda();
  if (!request.only_compiles) {
    std::printf("%s, %s%s, microseconds a call\n", device.c_str(),
                request.is_attention ? "attention in bfloat16, " : "",
                to_string(request.shape).c_str());
  }
  return Benchmark(request).run() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
