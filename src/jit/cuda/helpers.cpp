#include "jit/cuda/helpers.hpp"

#include <algorithm>
#include <array>

#include "jit/emit/template.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

struct Helper {
  std::string_view name;
  std::array<std::string_view, 2> needs{};
};

/// Each helper is listed after the helpers that it needs, since they are printed in this order.
constexpr std::array all_helpers{
    Helper{"bits_as"},
    Helper{"wrapping"},
    Helper{"float16"},
    Helper{"bfloat16", {"bits_as"}},
    Helper{"run", {"bits_as"}},
    Helper{"load_run", {"run"}},
    Helper{"store_run", {"run"}},
    Helper{"stage", {"load_run", "store_run"}},
    Helper{"philox"},
    Helper{"keep_block", {"philox"}},
    Helper{"keep_run", {"keep_block"}},
    Helper{"keep_blocks", {"keep_block"}},
    Helper{"keep_row", {"keep_blocks"}},
    Helper{"word_run", {"philox", "run"}},
    Helper{"combine"},
    Helper{"terms", {"combine"}},
    Helper{"carry"},
    Helper{"hand_over"},
    Helper{"reduce_along_x", {"combine"}},
    Helper{"reduce_along_y"},
    Helper{"reduce_blocks", {"reduce_along_x", "terms"}},
    Helper{"tensor_cores"},
    Helper{"upload"},
};

}  // namespace

std::string_view Helpers::use(std::string_view helper) {
  const auto* known = std::ranges::find(all_helpers, helper, &Helper::name);
  if (known == all_helpers.end()) fail<Error>("CUDA: there is no helper {}", helper);
  if (used_.insert(known->name).second) {
    for (const std::string_view need : known->needs) {
      if (!need.empty()) use(need);
    }
  }
  return known->name;
}

std::string Helpers::definitions() const {
  std::string result;
  for (const Helper& helper : all_helpers) {
    if (!used_.contains(helper.name)) continue;
    result.append(template_text(text("cuda/helpers/{}.cu", helper.name))) += '\n';
  }
  return result;
}

}  // namespace dropjit::jit::cuda
