// The planner's decisions. tests/semantics checks that none of them changes a result's bits.

#include "compiler/planned.hpp"
#include "jit/plan/arrangement.hpp"
#include "support/catch.hpp"

namespace {

namespace jit = dropjit::jit;
namespace because = jit::because;
using dj::Value;
using dj::Values;
using test::Planned;
using test::shaped;
using Reasons = std::vector<jit::Reason>;

jit::Space space_of(const Planned& planned, std::size_t step = 0) {
  return jit::arrange(planned.fusion(step), false, *planned.details().printer)
      .space(planned.fusion(step));
}

}  // namespace

TEST_CASE("Pointwise work, views and row reductions share one kernel") {
  const Planned planned(
      [](const Value& key, const Value& x, const Value& bias) {
        return softmax(layer_norm(dropout(key, permute(x, {1, 0, 2}) + bias, 0.1)));
      },
      {dj::key(1), shaped({4, 8, 64}), shaped({64})});
  CHECK(planned.kernels() == 1);
  CHECK(planned.details().plan.workspace_bytes == 0);
  CHECK(planned.fusion(0).domain.shape == dj::Shape{8, 4, 64});
  CHECK(planned.fusion(0).domain.row == 2);
}

TEST_CASE("Views fold into the offset of a load") {
  const Planned planned(
      [](const Value& x) { return -broadcast_to(permute(x[2], {1, 0}), {3, 6, 5}); },
      {shaped({4, 5, 6})});
  const auto load =
      std::ranges::find(planned.fusion(0).accesses, jit::Access::Kind::load, &jit::Access::kind);
  CHECK(load->offset == jit::Affine{{0, 1, 6}, 60});
}

TEST_CASE("Dead work and empty results take no kernel") {
  const Planned planned(
      [](const Value& x, const Value& none) {
        exp(sum(x, 0));
        return none + 1;
      },
      {shaped({4, 5}), shaped({0, 5})});
  CHECK(planned.kernels() == 0);
}

TEST_CASE("Axes merge where every access walks them as one") {
  const auto add = [](const Value& x, const Value& y) { return x + y; };
  const jit::Space dense = space_of(Planned(add, {shaped({4, 5, 64}), shaped({4, 5, 64})}));
  CHECK(std::tuple(dense.batch, dense.rows, dense.columns) == std::tuple(1, 1, 1280));
  const jit::Space biased = space_of(Planned(add, {shaped({4, 5, 64}), shaped({64})}));
  CHECK(std::tuple(biased.batch, biased.rows, biased.columns) == std::tuple(1, 20, 64));
  const jit::Space crossed =
      space_of(Planned(add, {shaped({64, 64}), shaped({64, 64}, {.strides = {{1, 64}}})}));
  CHECK(crossed.transposed == 1);
}

TEST_CASE("An axis that changes the key is a batch axis, so that a tile derives its key once") {
  const dj::Function drop = [](const Value& key, const Value& x) { return dropout(key, x, 0.1); };
  const jit::Space space = space_of(Planned(
      dj::vmap(drop, {.in_dims = {dj::unbatched, 0}, .randomness = dj::Randomness::different}),
      {dj::key(1), shaped({7, 512})}));
  CHECK(std::tuple(space.batch, space.rows, space.columns) == std::tuple(7, 1, 512));
}

TEST_CASE("A value is stored only for a reason") {
  const auto reasons = [](const dj::Function& function, const dj::Shape& shape) {
    return Planned(function, {shaped(shape)}).reasons();
  };
  CHECK(reasons([](const Value& x) { return x - sum(x, -1, true); }, {8, 64}).empty());
  CHECK(reasons([](const Value& x) { return x - sum(x, 0); }, {8, 64}) ==
        Reasons{because::not_last_axis});
  CHECK(reasons([](const Value& x) { return sum(x, -1); }, {8, 2000}) ==
        Reasons{because::reduced_in_blocks});
  CHECK(reasons([](const Value& x) { return x - sum(x, -1, true); }, {2, jit::widest_row + 1}) ==
        Reasons(2, because::row_too_long));
  CHECK(reasons([](const Value& x) { return sum(x); }, {8, 64}) == Reasons{because::several_axes});
  CHECK(reasons([](const Value& x) { return softmax(x) + permute(softmax(x), {1, 0}); }, {8, 8}) ==
        Reasons{because::rows_differ});
  CHECK(reasons([](const Value& x) { return -reshape(permute(x, {1, 0}), {-1}); }, {8, 64}) ==
        Reasons{because::merges_axes});
  CHECK(reasons([](const Value& x) { return pack_mask(x > 0) + 1; }, {8, 64}) ==
        Reasons{because::packs_bits});
  CHECK(reasons([](const Value& x) { return dropout1d(dj::key(1), x, 0.5); }, {8, 64}) ==
        Reasons{"many elements share each draw of this mask"});

  const auto repeated = [](int times, Value (*layer)(const Value&)) -> dj::Function {
    return [=](Value x) {
      for (int count = 0; count < times; ++count) x = layer(x);
      return x;
    };
  };
  CHECK(reasons(repeated(8, [](const Value& x) { return softmax(x); }), {8, 64}).empty());
  CHECK(reasons(repeated(9, [](const Value& x) { return softmax(x); }), {8, 64}) ==
        Reasons{because::too_many_row_reductions});
  CHECK(reasons(repeated(300, dj::tanh), {8, 64}) == Reasons{because::too_large});
  const Reasons deep = reasons(repeated(6, [](const Value& x) { return x - sum(x, 0); }), {8, 64});
  CHECK(std::ranges::count(deep, because::needed_much_later) == 1);
}

TEST_CASE("Without fusion each operation has a kernel") {
  const Planned planned([](const Value& x) { return exp(-x) * x; }, {shaped({64})},
                        {.fuse = false});
  CHECK(planned.kernels() == 3);
  CHECK(planned.reasons() == Reasons(2, because::fusion_is_off));
}

TEST_CASE("Values that are ready together share a kernel, unless there is a reason") {
  const auto second_kernel = [](const dj::Function& function) {
    const Planned planned(function, {shaped({64, 64})});
    return planned.kernels() == 1 ? "none" : planned.fusion(1).apart;
  };
  CHECK(second_kernel([](const Value& x) { return Values{-x, exp(x), sum(x, 0)}; }) == "none");
  CHECK(second_kernel([](const Value& x) { return Values{-x, -x[0]}; }) == because::shapes_differ);
  CHECK(second_kernel([](const Value& x) { return Values{sum(x, 0), sum(x, 1)}; }) ==
        because::axes_differ);
  CHECK(second_kernel([](const Value& x) {
          return Values{sum(x, 0), sum(-x, 0), sum(exp(x), 0), sum(x * x, 0), sum(abs(x), 0)};
        }) == because::too_many_reductions);
  const auto two_long_chains = [](const Value& x) {
    Values ends{x + 1, x + 2};
    for (int count = 0; count < 150; ++count) ends = {tanh(ends[0]), tanh(ends[1])};
    return ends;
  };
  CHECK(second_kernel(two_long_chains) == because::too_large_together);
}

TEST_CASE("A layer norm's backward writes dx and sums the weight's gradient in one pass") {
  const Planned planned(
      [](const Value& x, const Value& weight, const Value& cotangent) {
        const auto norm = [](const Value& v, const Value& w) { return layer_norm(v, w); };
        return dj::vjp(norm, x, weight).pullback(cotangent);
      },
      {shaped({512, 768}), shaped({768}), shaped({512, 768})});
  REQUIRE(planned.kernels() == 2);
  CHECK(planned.fusion(0).stores.size() == 2);
  CHECK(planned.fusion(1).domain.shape == dj::Shape{1, 768});
  CHECK(planned.kernel(0).tile_is_accumulator);
}

TEST_CASE("An argument is copied only if an output would overwrite it too soon") {
  const dj::Tensor x = shaped({8, 8});
  const auto reasons = [&](const dj::Function& function) {
    return Planned(function, {x}, {}, {x}).reasons();
  };
  CHECK(reasons([](const Value& v) { return softmax(v) + v; }).empty());
  CHECK(reasons([](const Value& v) { return -permute(v, {1, 0}); }) ==
        Reasons{because::overwritten});
}

TEST_CASE("Temporaries share memory only if their lives do not meet") {
  std::vector<jit::Temporary> temporaries;
  for (const auto& [first, last] : {std::pair(0, 1), {1, 2}, {2, 3}, {0, 3}}) {
    temporaries.push_back({.reason = {}, .bytes = 1000, .first = first, .last = last});
  }
  CHECK(jit::pack_workspace(temporaries) == 3072);  // Three, each padded to 1,024 bytes.
  CHECK(temporaries[2].offset == temporaries[0].offset);

  const Planned chain(
      [](Value x) {
        for (int count = 0; count < 10; ++count) x = exp(x);
        return x;
      },
      {shaped({1024})}, {.fuse = false});
  CHECK(chain.details().temporaries.size() == 9);
  // The temporaries alternate between two places in the workspace.
  CHECK(chain.details().plan.workspace_bytes == 8192);
}

TEST_CASE("Steps with one fingerprint have one text") {
  const auto function = [](const Value& key, const Value& x) {
    return softmax(dropout(key, x, 0.1));
  };
  std::map<jit::Fingerprint, std::string> texts;
  for (const dj::Specialize specialize : {dj::Specialize::always, dj::Specialize::never}) {
    for (const std::int64_t columns : {48, 64, 64, 2000, 3000}) {
      const Planned planned(function, {dj::key(columns), shaped({8, columns})},
                            {.specialize = specialize});
      const std::string text = planned.planner().print(0).text.source;
      CHECK(texts.try_emplace(planned.planner().fingerprint(0), text).first->second == text);
    }
  }
  CHECK(texts.size() == 4 + 2);  // A generic kernel for short rows, and one for long ones.
}

TEST_CASE("Each instruction gets the lowest rate that it can have") {
  const dj::Function drop = [](const Value& key, const Value& x) {
    return softmax(dropout(key, x, 0.1));
  };
  const Planned planned(
      dj::vmap(drop, {.in_dims = {dj::unbatched, 0}, .randomness = dj::Randomness::different}),
      {dj::key(1), shaped({7, 8, 512})});
  const jit::Kernel kernel = planned.kernel(0);
  const auto rates_of = [&](jit::Op op) {
    std::vector<jit::Rate> rates;
    for (const jit::Ref ref : all_of(kernel, op)) rates.push_back(kernel[ref].rate);
    return rates;
  };
  using enum jit::Rate;
  CHECK(rates_of(jit::Op::philox) == std::vector{tile});  // A member's key.
  CHECK(rates_of(jit::Op::keep_run) == std::vector{element});
  CHECK(rates_of(jit::Op::divide) == std::vector{launch, row});  // The scale, and 1 / sum.
  CHECK(kernel[kernel.stores[0].value].pass == 2);
}
