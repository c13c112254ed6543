// The function is traced with an ordinary key, so the vmaps inside it fold as they did in the
// forward pass. Its graph is then replayed on the saved key, which the vmaps outside leave alone.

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
