// The arguments that attention refuses, and its error messages.

#include "attention/task.hpp"
#include "support/catch.hpp"

namespace reference::attention {
namespace {

/// The message of the exception that tracing the task throws, which must be an `Expected`.
template <class Expected>
std::string refusal(const Task& task) {
  try {
    generic(task.function).result_types(Placement(task.arguments).arguments());
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was refused";
}

/// The `refusal` of a valid problem with scores of shape [2, 4, 3, 6], after the argument at
/// `position` is replaced.
template <class Expected>
std::string refusal_of(std::size_t position, const Array& argument) {
  Problem problem = usual_problem({2, 4}, {2, 2}, 3, 6);
  problem.scale = number(1);
  Task task = forward(problem);
  task.arguments[position] = argument;
  return refusal<Expected>(task);
}

Array of_integers(const Shape& shape) {
  return {DType::int32, shape, std::vector<Element>(count(shape))};
}

}  // namespace

TEST_CASE("Attention names an argument of the wrong dtype") {
  const auto refused = refusal_of<dj::TypeError>;
  CHECK_THAT(refused(at::key, number(1)), ContainsSubstring("attention: key must be a key"));
  CHECK(refused(at::q, of_integers({3, 5})) == "attention: q must be floating-point, got int32");
  CHECK(refused(at::k, sample({6, 5}, 1, DType::float64)) ==
        "attention: k must have q's dtype, float32, got float64");
  CHECK(refused(at::v, sample({6, 7}, 1, DType::float16)) ==
        "attention: v must have q's dtype, float32, got float16");
  CHECK(refused(at::mask, of_integers({3, 6})) ==
        "attention: mask must be bool or floating-point, got int32");
  CHECK(refused(at::scale, sample_keys({})) == "attention: scale must be a number, got a key");
  CHECK(refused(at::p, sample_keys({})) == "attention: p must be a number, got a key");
}

TEST_CASE("Attention names an argument of the wrong shape") {
  const auto refused = [](std::size_t position, const Shape& shape) {
    return refusal_of<dj::ValueError>(position, sample(shape, 1));
  };
  CHECK_THAT(refusal_of<dj::ValueError>(at::key, sample_keys({2})),
             ContainsSubstring("attention: key must be one key"));
  CHECK(refused(at::q, {5}) == "attention: q must have rank 2 or more, got shape [5]");
  CHECK(refused(at::k, {}) == "attention: k must have rank 2 or more, got shape []");
  CHECK(refused(at::v, {6}) == "attention: v must have rank 2 or more, got shape [6]");
  CHECK(refused(at::q, {3, 4}) ==
        "attention: q and k must have the same last extent, got [3, 4] and [2, 2, 6, 5]");
  CHECK(refused(at::v, {5, 7}) ==
        "attention: k and v must have the same length, got [2, 2, 6, 5] and [5, 7]");
  CHECK(refused(at::q, {3, 4, 3, 5}) ==
        "attention: the leading axes do not broadcast: q is [3, 4, 3, 5], k is [2, 2, 6, 5] and v "
        "is [2, 2, 6, 7]");
  CHECK_THAT(refused(at::v, {4, 6, 7}), ContainsSubstring("and v is [4, 6, 7]"));
  CHECK(refused(at::q, {3, 3, 5}) ==
        "attention: the 2 heads of k and v do not divide the 3 heads of q");
  CHECK(refused(at::mask, {2, 3, 6}) ==
        "attention: mask of shape [2, 3, 6] does not broadcast to the scores' shape [2, 4, 3, 6]");
  CHECK(refused(at::scale, {4}) ==
        "attention: scale of shape [4] must be one number for each head, and broadcast to "
        "[2, 4, 1, 1]");
  CHECK_THAT(refused(at::p, {3, 1}), ContainsSubstring("attention: p of shape [3, 1] must be"));
}

TEST_CASE("Attention refuses a window that does not fit") {
  Problem problem = usual_problem({}, {}, 3, 6);
  problem.offset = {1, 0};
  CHECK(refusal<dj::ValueError>(forward(problem)) ==
        "attention: offset [1, 0] needs a global_shape");
  problem.global_shape = {4, -6};
  CHECK(refusal<dj::ValueError>(forward(problem)) ==
        "attention: global_shape: shape [4, -6] has a negative extent");
  problem.global_shape = {3, 6};
  CHECK(refusal<dj::ValueError>(forward(problem)) ==
        "attention: the scores' shape [3, 6] at offset [1, 0] does not lie inside global_shape "
        "[3, 6]");
}

TEST_CASE("Attention refuses a p that is no probability, even when it has nothing to drop") {
  Problem problem = usual_problem({2}, {1}, GENERATE(3, 0), 6);
  problem.train = GENERATE(true, false);
  problem.p = number(GENERATE(-0.5, 1.5, NAN));
  INFO(problem.describe());
  CHECK_THROWS_WITH(results_of(forward(problem)), ContainsSubstring("attention: p "));
}

TEST_CASE("A vmap that allows no randomness refuses a shared key, unless nothing is drawn") {
  const auto batched = [](double p, bool train) {
    const auto member = [=](dj::Value key, dj::Value x) {
      return dj::attention(key, x, x, x, p, {.train = train});
    };
    return refusal<dj::Error>({dj::vmap(member, {.in_dims = {dj::unbatched, 0}}),
                               {},
                               {sample_keys({}), sample({2, 3, 4}, 1)}});
  };
  CHECK_THAT(batched(0.5, true),
             ContainsSubstring("attention draws from a key that is not batched"));
  CHECK(batched(0, true) == "nothing was refused");
  CHECK(batched(0.5, false) == "nothing was refused");
}

TEST_CASE("The name \"attention\" stands for the function") {
  Problem problem = usual_problem({}, {}, 3, 6);
  problem.scale = number(0.5);
  problem.is_causal = true;
  problem.global_shape = {9, 8};
  problem.offset = {2, 1};
  const auto by_name = [](const dj::Values& x) {
    return dj::apply_operation(
        "attention",
        {x[at::key], x[at::q], x[at::k], x[at::v], x[at::p], x[at::mask], x[at::scale]},
        {true, true, dj::Dims{9, 8}, dj::Dims{2, 1}});
  };
  const Task task = forward(problem);
  CHECK(inaccuracy(task, results_of({by_name, {}, task.arguments})) == no_mismatch);
}

}  // namespace reference::attention
