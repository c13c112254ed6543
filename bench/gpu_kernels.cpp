// Reports on the machine code that NVIDIA's compiler makes for each kernel of the GPU benchmark,
// for sm_90. It needs NVRTC, and cuobjdump and nvdisasm on the PATH, but no GPU.
// docs/gpu-development.md gives the method.
//
//   bench_gpu_kernels [PART_OF_A_ROW'S_NAME]

#include <unistd.h>

#include <cstdio>
#include <numeric>

#include "gpu_cases.hpp"
#include "gpu_launches.hpp"
#include "jit/cuda/cuda.hpp"
#include "jit/emit/template.hpp"
#include "jit/tensor/shapes.hpp"

namespace dj = dropjit;
using gpu_cases::described;

namespace {

/// Compiles `source`, runs cuobjdump with `option` on the CUBIN, and returns its output.
std::string examine(const std::string& source, const std::string& option) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  const std::string cubin = dj::jit::cuda::make_compiler("sm_90")->compile(source);
  if (!file || std::fwrite(cubin.data(), 1, cubin.size(), file.get()) != cubin.size() ||
      std::fflush(file.get()) != 0) {
    throw dj::Error("cannot write a temporary file");
  }
  const std::string command = "cuobjdump --function dropjit_kernel " + option + " /proc/" +
                              std::to_string(getpid()) + "/fd/" +
                              std::to_string(fileno(file.get()));
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw dj::Error("cannot start cuobjdump");
  std::string output;
  for (int next = 0; (next = std::fgetc(pipe)) != EOF;) output += static_cast<char>(next);
  if (pclose(pipe) != 0) throw dj::Error("cuobjdump failed: it and nvdisasm must be on the PATH");
  return output;
}

/// The number after the first `label` in `text`.
std::optional<std::int64_t> number_after(const std::string& text, std::string_view label,
                                         int base = 10) {
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  return std::stoll(text.substr(at + label.size(), 20), nullptr, base);
}

/// Disables the branches of `source` that a warp seldom takes, so that their instructions are not
/// counted.
std::string usual_path(std::string source) {
  struct Change {
    std::string_view from, to;
    /// A template that must contain `from`, so that a renaming there causes an error here.
    std::string_view origin;
  };
  const Change changes[] = {
      {"aligned = is_aligned(", "aligned = true || is_aligned(", "cuda/attention/matrices.cu"},
      // Warps take turns at this branch, so let the warp take it only in its share of the steps.
      {"threadIdx.y == owner", "owner == 0", "cuda/sum_down.cu"},
      {"if (is_ragged)", "if (is_ragged && false)", "cuda/attention/scores.cu"}};
  for (const auto& [from, to, origin] : changes) {
    if (dj::jit::template_text(origin).find(from) == std::string_view::npos) {
      throw dj::Error(std::string(origin) + " no longer has " + std::string(from));
    }
    for (auto at = source.find(from); at != std::string::npos;
         at = source.find(from, at + to.size())) {
      source.replace(at, from.size(), to);
    }
  }
  return source;
}

/// The instructions that one thread runs, if it goes `trips` times through each loop that
/// touches global memory.
std::int64_t instructions(const std::string& machine_code, std::int64_t trips) {
  constexpr std::int64_t bytes = 16;  // The size of each instruction.
  std::int64_t last_access = -1;
  std::vector<std::int64_t> runs;
  std::istringstream lines(machine_code);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(';') == std::string::npos) continue;
    line.erase(line.find(';'));  // Drop the instruction's encoding, which follows the semicolon.
    if (line.find(" LDG") != std::string::npos || line.find(" STG") != std::string::npos) {
      last_access = std::ssize(runs);
    }
    runs.push_back(1);
    // Stop at the unconditional EXIT. Only the rare paths of divisions and shuffles come after it.
    if (line.find(" EXIT") != std::string::npos && line.find('@') == std::string::npos) break;
    if (line.find(" BRA ") == std::string::npos) continue;
    const std::int64_t target = number_after(line, " 0x", 16).value_or(0) / bytes;
    if (target <= last_access) std::fill(runs.begin() + target, runs.end(), trips);
  }
  if (runs.empty()) throw dj::Error("cuobjdump shows no instructions");
  return std::reduce(runs.begin(), runs.end());
}

struct Row {
  std::string name;
  dj::Function function;
  std::vector<dj::Tensor> tensors;  ///< The arguments after the key.
  /// The number of elements in its main input, or in attention's scores.
  std::int64_t elements;
};

void report(const Row& row) {
  std::vector<dj::Argument> arguments{dj::key(1)};
  arguments.insert(arguments.end(), row.tensors.begin(), row.tensors.end());
  const dj::Compiled function = dj::Runtime().jit(row.function);
  const std::vector<std::string> sources = function.source(arguments, dj::Target::cuda());
  const std::vector<gpu_cases::Launch> launches = gpu_cases::launches(function, arguments);
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const std::string& source = sources[index];
    const auto [own_elements, blocks, threads] = launches.at(index);
    const std::int64_t each_trip =
        own_elements > 0
            ? 8 * number_after(source.substr(source.find("dropjit_kernel")), "step < ").value_or(1)
            : number_after(source, "u32 columns = ").value_or(0) / 2;
    const std::int64_t trips = dj::jit::divide_up(own_elements > 0 ? own_elements : row.elements,
                                                  blocks * threads * each_trip);
    const std::int64_t each_thread =
        instructions(examine(usual_path(source), "--dump-sass"), trips);
    const std::string usage = examine(source, "--dump-resource-usage");
    std::printf(
        "| %-52s | %zu | %3ld | %4ld | %6ld | %3ld | %5.1f |\n", index == 0 ? row.name.c_str() : "",
        index + 1, number_after(usage, "REG:").value_or(-1),
        number_after(usage, "STACK:").value_or(-1), blocks, threads,
        static_cast<double>(each_thread * blocks * threads) / static_cast<double>(row.elements));
    std::fflush(stdout);
  }
}

std::vector<Row> rows() {
  using enum dj::DType;
  std::vector<Row> all;
  const auto add = [&](const gpu_cases::Case& job, const dj::Tensor& x, const char* remark = "") {
    const dj::Tensor other = described(x.dtype(), x.shape());
    all.push_back({job.name + (" " + to_string(x.dtype())) + " " + to_string(x.shape()) + remark,
                   job.function,
                   {x, described(x.dtype(), {x.shape()[2]}), other},
                   x.size()});
  };
  for (const dj::DType dtype : {bfloat16, float32}) {
    for (const dj::Shape& shape : {dj::Shape{256, 512, 768}, {1, 4096, 1024}, {8, 512, 768}}) {
      for (const gpu_cases::Case& job : gpu_cases::blocks()) add(job, described(dtype, shape));
    }
    for (const gpu_cases::Case& job : gpu_cases::blocks()) {
      const std::string_view name = job.name;
      if (name == "softmax") add(job, described(dtype, {768, 197, 197}));
      if (name != "dropout") continue;
      add(job, described(dtype, {256, 512, 768}, dj::Strides{512L * 768, 1, 512}), " transposed");
    }
  }
  for (const std::int64_t size : {64, 128}) {
    const dj::Tensor x = described(bfloat16, {8, 16, 2048, size});
    const std::string suffix = " bfloat16 " + to_string(x.shape());
    const std::int64_t scores = x.size() / size * x.shape()[2];
    all.push_back({"attention" + suffix, gpu_cases::attention(false), {x, x, x}, scores});
    all.push_back({"attention-backward" + suffix,
                   gpu_cases::attention_backward(false),
                   {x, x, x, x},
                   scores});
  }
  return all;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw dj::Error("usage: bench_gpu_kernels [PART_OF_A_ROW'S_NAME]");
  const std::string wanted = argc > 1 ? argv[1] : "";
  std::vector<Row> chosen = rows();
  std::erase_if(chosen, [&](const Row& row) { return row.name.find(wanted) == std::string::npos; });
  if (chosen.empty()) throw dj::Error("no row's name has that in it: try \"softmax bfloat16\"");
  std::puts(
      "| program | kernel | registers | stack | blocks | threads | instructions an element |\n"
      "|---|--:|--:|--:|--:|--:|--:|");
  for (const Row& row : chosen) report(row);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_gpu_kernels: %s\n", error.what());
  return 1;
}
