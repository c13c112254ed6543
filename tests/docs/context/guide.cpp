// Runs the fragments of docs/guide.md, and calls the functions that they define.

#include "1.inc"

#include <algorithm>
#include <vector>

namespace {

dj::Value model(dj::Value key, dj::Value x) { return dj::dropout(key, x, 0.1); }

bool equal(const dj::Tensor& a, const dj::Tensor& b) {
  return a.shape() == b.shape() &&
         std::equal(a.data<float>(), a.data<float>() + a.size(), b.data<float>());
}

}  // namespace

int main() {
#include "2.inc"

  // Dropout is linear, so both backward passes must equal the dropout of the cotangent.
  const dj::Key seed = dj::key(1);
  const dj::Tensor expected = runtime.jit(model)(seed, y);
  {
#include "3.inc"
    if (!equal(dx, expected) || dbias.size() != 768) return 1;
  }
  {
#include "4.inc"
    const dj::Tensor saved = runtime.jit([](dj::Value key) { return dj::save_key(key); })(seed);
    if (!equal(runtime.jit(backward)(saved, x, y)[0], expected)) return 2;
  }
#include "5.inc"
  if (!text.starts_with("centre runs 2 kernels, with 3072 bytes of workspace.")) return 3;
#include "6.inc"
  if (of_columns.size() != 768 || of_rows.size() != 32) return 4;
}
