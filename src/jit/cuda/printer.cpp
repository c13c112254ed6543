#include "jit/cuda/cuda.hpp"
#include "jit/cuda/custom.hpp"
#include "jit/cuda/fused.hpp"
#include "jit/cuda/geometry.hpp"

namespace dropjit::jit::cuda {
namespace {

class CudaPrinter final : public Printer {
 public:
  DeviceKind device_kind() const override { return DeviceKind::cuda; }
  Tile tile(const Space& space) const override { return choose_tile(space); }
  std::array<unsigned, 3> threads(const Tiling& tiling) const override {
    return choose_threads(tiling);
  }
  bool has_too_few(std::int64_t rows, std::int64_t columns) const override {
    return cuda::has_too_few(rows, columns);
  }
  std::optional<Accumulators> accumulators() const override { return std::nullopt; }
  std::int64_t block(const Round& round) const override { return choose_block(round); }
  bool narrow_indices() const override { return true; }
  Printed print(const Kernel& kernel) const override { return print_fused(kernel); }
  Printed print(const FramedKernel& framed) const override { return {print_custom(framed)}; }
};

}  // namespace

std::unique_ptr<Printer> make_printer() { return std::make_unique<CudaPrinter>(); }

}  // namespace dropjit::jit::cuda
