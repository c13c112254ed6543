// `with_saved_key` traces its function with an ordinary key, so the vmaps inside the function
// derive the same keys for their members as in the forward pass. It then replays the graph on the
// saved key, which the vmaps outside the function do not split.

#include <dropjit/transforms.hpp>

#include "jit/graph/trace.hpp"
#include "jit/text/format.hpp"

namespace dropjit {

Values with_saved_key(const Value& saved, const Function& function) {
  if (saved.dtype() != DType::saved_key) {
    jit::fail<TypeError>("with_saved_key: saved must come from save_key, got {}",
                         jit::type_of(saved));
  }
  const std::shared_ptr<const jit::Graph> graph = [&] {
    jit::Trace trace(jit::Trace::Kind::nested);
    return trace.finish(function(trace.input({DType::uint64, saved.shape()})));
  }();
  return jit::outputs_of(*graph, jit::replay(*graph, {saved}));
}

}  // namespace dropjit
