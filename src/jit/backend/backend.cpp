#include "jit/backend/backend.hpp"

namespace dropjit::jit {
namespace {

std::uint64_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

std::uint64_t resolve(const Word& word, const Call& call, void* workspace) {
  switch (word.source) {
    case Word::Source::by_value: return call.arguments[word.index].words()[word.value];
    case Word::Source::argument:
      return address(call.arguments[word.index].tensor()->data()) + word.value;
    case Word::Source::captured: return address(call.captured[word.index].data()) + word.value;
    case Word::Source::output: return address(call.outputs[word.index].data()) + word.value;
    case Word::Source::workspace: return address(workspace) + word.value;
    case Word::Source::fixed: break;
  }
  return word.value;
}

}  // namespace

void resolve_words(const Step& step, const Call& call, void* workspace, std::uint64_t* words) {
  for (const Word& word : step.words) *words++ = resolve(word, call, workspace);
}

}  // namespace dropjit::jit
