// The table of operations in docs/c-tracing.md, against what the registry accepts.

#include <dropjit/registry.hpp>

#include <fstream>
#include <sstream>

#include "embedding/views.hpp"
#include "support/catch.hpp"

namespace {

using Words = std::vector<std::string>;

/// The parts of a table cell that are between backquotes.
Words quoted_in(const std::string& cell) {
  std::istringstream text(cell);
  Words words;
  for (std::string word; std::getline(text, word, '`') && std::getline(text, word, '`');) {
    words.push_back(word);
  }
  return words;
}

struct Row {
  std::string name;
  Words operands;
  Words settings;
};

std::vector<Row> documented_rows() {
  std::ifstream page(DROPJIT_C_TRACING_PAGE);
  std::string line;
  while (std::getline(page, line) && !line.starts_with("| operation | operands |")) continue;
  std::vector<Row> rows;
  while (std::getline(page, line) && line.starts_with("|")) {
    std::istringstream cells(line.substr(1));
    std::array<std::string, 3> cell;
    for (std::string& each : cell) std::getline(cells, each, '|');
    for (const std::string& name : quoted_in(cell[0])) {
      rows.push_back({name, quoted_in(cell[1]), quoted_in(cell[2])});
    }
  }
  return rows;
}

dj::Setting sample_of(const std::string& setting) {
  if (setting.ends_with(": bool")) return true;
  if (setting.ends_with(": integer")) return std::int64_t{0};
  if (setting.ends_with(": list")) return dj::Dims();
  REQUIRE(setting.ends_with(": string"));
  return "";
}

/// Checks a call without applying it, by passing one setting too many, and returns the error. The
/// registry complains about the extra setting only if it has found all that the operation needs.
std::string objection(const Row& row, const dj::Values& operands,
                      std::vector<dj::Setting> settings) {
  settings.emplace_back();
  try {
    dj::apply_operation(row.name, operands, settings);
  } catch (const dj::TypeError& error) {
    return error.what();
  }
  return "none";
}

void check_row(const Row& row, const dj::Value& x) {
  CAPTURE(row.name);
  const dj::Values operands(row.operands.size(), x);
  std::vector<dj::Setting> settings(row.settings.size());
  std::ranges::transform(row.settings, settings.begin(), sample_of);
  const std::string suits = objection(row, operands, settings);
  CHECK_THAT(suits, ContainsSubstring("it takes " + std::to_string(operands.size()) +
                                      " operands and " + std::to_string(settings.size()) + " "));

  const auto is_optional = [](const std::string& word) { return word.find('?') != word.npos; };
  for (std::size_t index = 0; index < operands.size(); ++index) {
    dj::Values fewer = operands;
    fewer[index] = {};
    CHECK((objection(row, fewer, settings) == suits) == is_optional(row.operands[index]));
  }
  for (std::size_t index = 0; index < settings.size(); ++index) {
    std::vector<dj::Setting> fewer = settings;
    fewer[index] = {};
    CHECK((objection(row, operands, fewer) == suits) == is_optional(row.settings[index]));
  }
}

}  // namespace

TEST_CASE("C tracing: the manual lists every operation with what it takes") {
  const std::vector<Row> rows = documented_rows();
  Words documented;
  for (const Row& row : rows) documented.push_back(row.name + "\n");
  std::ranges::sort(documented);
  std::string lines;
  for (const std::string& line : documented) lines += line;

  std::array<char, 4096> names;
  REQUIRE(test::outcome(dropjit_operation_names(names.data(), names.size(), nullptr)) == "ok");
  CHECK(names.data() == lines);

  const auto check_all = [&](dj::Value x) {
    for (const Row& row : rows) check_row(row, x);
    return x;
  };
  test::runtime().jit(check_all).result_types(dj::Argument(1.0));
}
