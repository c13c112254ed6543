#include "jit/cuda/prelude.hpp"

#include "jit/cuda/geometry.hpp"
#include "jit/emit/template.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {

std::string print_prelude(const std::vector<std::string>& comment, const std::string& helpers) {
  std::string lines;
  for (const std::string& line : comment) lines += text("// {}\n", one_line(line));
  return fill("cuda/prelude.cu", {{"comment", lines},
                                  {"max_threads", text("{}", max_threads)},
                                  {"block_terms", text("{}", block_terms)},
                                  {"helpers", helpers}});
}

}  // namespace dropjit::jit::cuda
