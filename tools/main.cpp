// Parses the command line of `dropjit`, runs the subcommand and prints its answer.

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>

#include "commands.hpp"
#include "fail.hpp"
#include "quantities.hpp"
#include "targets.hpp"
#include "terminal.hpp"

namespace dropjit::tools {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

constexpr const char* help_on_settings = R"(

Environment:
  DROPJIT_CACHE_DIR       The cache's folder (default: dropjit in $XDG_CACHE_HOME or ~/.cache)
  DROPJIT_CACHE_MAX_SIZE  Its limit (default: 1 GiB)
  DROPJIT_CACHE_SHARED    1 to use a folder that other users can write
  DROPJIT_NUM_THREADS     The most threads that a CPU kernel runs on
  DROPJIT_LOG             1 to have the library explain each compile

Exit status: 0 on success, 1 on failure or damage, 2 for a bad argument or setting.)";

constexpr const char* help_on_quantities = R"(

A SIZE is like 500M, 1.5 GiB or 2gb: K and KiB are 1024, and KB is 1000.
An AGE is like 7d, 2 weeks or 1h30m.)";

constexpr const char* help_on_targets = R"(

A TARGET is cpu (this machine's), a CPU level such as x86-64-v3 or aarch64, an architecture
such as sm_90, or cuda (sm_80). No such device is needed.)";

void complain(std::string_view message) {
  std::fputs(fmt::format("dropjit: {}\n", escaped(message)).c_str(), stderr);
}

/// From version 2.5 on, CLI11 wraps and unindents a help's footer, and leaves out the word "Usage".
/// This prints both parts in the same way with every version.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = Formatter::make_usage(app, "");
    return usage.insert(usage.find(':') + 1, " " + name);
  }
  std::string make_footer(const CLI::App* /*app*/) const override { return {}; }
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = Formatter::make_help(app, std::move(name), mode);
    help.erase(help.find_last_not_of('\n') + 1);
    return fmt::format("{}\n\n{}\n", help, app->get_footer());
  }
};

class CommandLine {
 public:
  CommandLine() {
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.set_version_flag("-V,--version", "dropjit " DROPJIT_VERSION);
    describe(app_, fmt::format("  dropjit info\n  dropjit cache list --sort size\n"
                               "  dropjit cache show 3f2a --asm\n"
                               "  dropjit build block.txt --target sm_90{}",
                               help_on_settings));
    command(app_, "info", "Show what dropjit finds on this machine",
            "  dropjit info\n  dropjit info --json")
        .callback([this] { answer_ = info(folder(), format()); });
    add_build();
    add_explain();

    CLI::App& group = command(app_, "cache", "Inspect and clean the kernel cache",
                              "  dropjit cache list\n  dropjit cache prune --older-than 30d");
    add_list(group);
    add_show(group);
    add_diff(group);
    command(group, "stats", "Sum up the cache, by program and by target",
            "  dropjit cache stats\n  dropjit cache stats --json")
        .callback([this] { answer_ = stats(cache(), folder().max_size(), format()); });
    add_verify(group);
    add_prune(group);
    add_clear(group);
  }

  int run(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      complain(fmt::format("{} (see --help)", error.what()));
      return usage_status;
    }
    if (!answer_) {
      std::fputs(app_.help().c_str(), stderr);
      return usage_status;
    }
    if (std::fputs(answer_->output.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
      answer_->failures.push_back(fmt::format("cannot write the output: {}", std::strerror(errno)));
    }
    for (const std::string& failure : answer_->failures) complain(failure);
    return answer_->failures.empty() ? 0 : failure_status;
  }

 private:
  Format format() const { return json_ ? Format::json : Format::text; }
  CacheFolder folder() const { return CacheFolder(options_); }

  Inventory cache() const {
    Inventory inventory(folder());
    // The default folder is created on first use, but a missing --dir is probably a typo.
    if (options_.directory && !std::filesystem::exists(inventory.directory())) {
      fail<Error>("there is no folder {}", inventory.directory());
    }
    return inventory;
  }

  /// Adds the examples, and the options that every command and subcommand has.
  void describe(CLI::App& app, std::string_view examples) {
    app.footer(fmt::format("Examples:\n{}", examples));
    app.require_subcommand(0, 1);
    app.add_flag_callback("--json", [this] { json_ = true; }, "Print JSON");
    app.add_option_function<std::string>(
           "--dir", [this](const std::string& path) { options_.directory = path; },
           "The cache's folder, in place of DROPJIT_CACHE_DIR")
        ->type_name("PATH");
  }

  CLI::App& command(CLI::App& parent, const char* name, const char* purpose,
                    std::string_view examples) {
    CLI::App& app = *parent.add_subcommand(name, purpose);
    describe(app, examples);
    return app;
  }

  /// Adds an option for a size or an age. `parse` reads the value, and names the option in errors.
  template <class T>
  static void add_quantity(CLI::App& app, const char* name, const char* type,
                           T (*parse)(std::string_view, std::string_view), std::optional<T>& result,
                           const char* purpose) {
    // A unit may be a word of its own, so that `--max-size 1.5 GiB` needs no quotes.
    const auto read = [name, parse, &result](const std::vector<std::string>& words) {
      if (words.size() > 1 && words[1].find_first_of("0123456789") != std::string::npos) {
        fail("{}: expected one value, got '{}' and '{}'", name, words[0], words[1]);
      }
      result = parse(name, fmt::to_string(fmt::join(words, " ")));
    };
    app.add_option_function<std::vector<std::string>>(name, read, purpose)
        ->type_name(type)
        ->expected(1, 2)
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  }

  /// Adds a subcommand that takes a program, with its FILE argument and --name option.
  CLI::App& program_command(const char* name, const char* purpose, std::string_view examples) {
    CLI::App& app = command(app_, name, purpose, fmt::format("{}{}", examples, help_on_targets));
    app.add_option("FILE", program_.path, "A program's text, or - for standard input")->required();
    app.add_option("--name", program_.name, "The program's name, which is part of each kernel's id")
        ->capture_default_str();
    return app;
  }

  void add_build() {
    CLI::App& app = program_command("build", "Compile a program's kernels into the cache",
                                    "  dropjit build block.txt\n  dropjit build block.txt --name "
                                    "block --target cpu --target sm_90");
    app.add_option("--target", targets_, "What to compile for (default: cpu). May be repeated")
        ->type_name("TARGET")
        ->delimiter(',')
        ->allow_extra_args(false);
    app.callback([this] {
      std::vector<Target> targets;
      targets.reserve(targets_.size());
      for (const std::string& word : targets_) targets.push_back(parse_target(word));
      answer_ = build(program_, targets, options_, format());
    });
  }

  void add_explain() {
    CLI::App& app = program_command(
        "explain", "Show which kernels a program needs, and why",
        "  dropjit explain block.txt\n  dropjit explain block.txt --target cuda --json");
    app.add_option("--target", target_, "What to plan for (default: cpu)")->type_name("TARGET");
    app.callback([this] { answer_ = explain(program_, parse_target(target_), format()); });
  }

  void add_list(CLI::App& group) {
    CLI::App& app = command(group, "list", "List the cached kernels",
                            fmt::format("  dropjit cache list --program block --dtype bfloat16\n"
                                        "  dropjit cache list --shape 32x512 --newer-than 2h\n"
                                        "  dropjit cache list --sort compile-time --limit 10{}",
                                        help_on_quantities));
    app.add_option("--program", query_.program, "Only programs whose name contains this");
    app.add_option("--target", query_.target,
                   "Only targets whose name contains this, or all of cpu or cuda");
    app.add_option_function<std::string>(
        "--dtype", [this](const std::string& names) { query_.dtype = DTypeFilter(names); },
        "Only kernels with an argument of each of these dtypes, such as float32 or bf16,bool");
    app.add_option_function<std::string>(
        "--shape", [this](const std::string& extents) { query_.shape = ShapeFilter(extents); },
        "Only kernels with these extents in an argument");
    add_quantity(app, "--older-than", "AGE", parse_age, query_.older_than,
                 "Only entries last used longer ago than this");
    add_quantity(app, "--newer-than", "AGE", parse_age, query_.newer_than,
                 "Only entries used within this time");
    add_quantity(app, "--larger-than", "SIZE", parse_size, query_.larger_than,
                 "Only entries larger than this");
    static const std::map<std::string, SortKey> keys{{"last-use", SortKey::last_use},
                                                     {"created", SortKey::created},
                                                     {"size", SortKey::size},
                                                     {"compile-time", SortKey::compile_time},
                                                     {"program", SortKey::program},
                                                     {"target", SortKey::target},
                                                     {"id", SortKey::id}};
    app.add_option_function<std::string>(
           "--sort", [this](const std::string& key) { query_.sort = keys.at(key); },
           "The order: the latest or largest first (default: last-use)")
        ->transform(CLI::IsMember(keys, CLI::ignore_case));
    app.add_flag("-r,--reverse", query_.reverse, "Reverse the order");
    app.add_option_function<int>(
        "-n,--limit",
        [this](int limit) {
          if (limit < 0) fail("--limit: expected 0 or more, got {}", limit);
          query_.limit = limit;
        },
        "List no more than this many");
    app.callback([this] {
      if (query_.older_than && query_.newer_than && *query_.older_than >= *query_.newer_than) {
        fail("--older-than must be less than --newer-than, or no entry can be both");
      }
      answer_ = list(cache(), query_, format());
    });
  }

  void add_show(CLI::App& group) {
    CLI::App& app = command(group, "show", "Show one kernel's description and source text",
                            "  dropjit cache show 3f2a\n  dropjit cache show 3f2a --asm");
    app.add_option("ID", first_id_, "An id, or a unique start of one")->required();
    app.add_flag("--asm", assembly_, "Also disassemble a CPU kernel");
    app.callback([this] { answer_ = show(cache(), first_id_, assembly_, format()); });
  }

  void add_diff(CLI::App& group) {
    CLI::App& app = command(group, "diff", "Show which parts of two kernels' keys differ",
                            "  dropjit cache diff 3f2a 9c1b");
    app.add_option("A", first_id_, "An id, or a unique start of one")->required();
    app.add_option("B", second_id_, "Another")->required();
    app.callback([this] { answer_ = diff(cache(), first_id_, second_id_, format()); });
  }

  void add_verify(CLI::App& group) {
    CLI::App& app = command(group, "verify", "Check every entry, and fail if any is damaged",
                            "  dropjit cache verify\n  dropjit cache verify --fix");
    app.add_flag("--fix", fix_, "Remove the damaged entries");
    app.callback([this] { answer_ = verify(cache(), fix_, format()); });
  }

  void add_prune(CLI::App& group) {
    CLI::App& app =
        command(group, "prune", "Remove the least recently used entries",
                fmt::format("  dropjit cache prune --max-size 500M\n"
                            "  dropjit cache prune --older-than 7d --dry-run\n"
                            "  dropjit cache prune    # down to DROPJIT_CACHE_MAX_SIZE{}",
                            help_on_quantities));
    add_quantity(app, "--max-size", "SIZE", parse_size, limits_.size, "Keep at most this much");
    add_quantity(app, "--older-than", "AGE", parse_age, limits_.age,
                 "Remove entries last used longer ago than this");
    add_dry_run(app);
    app.callback([this] {
      if (!limits_.size && !limits_.age) limits_.size = folder().max_size();
      answer_ = prune(cache(), limits_, dry_run_, format());
    });
  }

  void add_clear(CLI::App& group) {
    CLI::App& app = command(group, "clear", "Remove every entry, and nothing else in the folder",
                            "  dropjit cache clear\n  dropjit cache clear --dry-run");
    add_dry_run(app);
    app.callback([this] { answer_ = clear(cache(), dry_run_, format()); });
  }

  void add_dry_run(CLI::App& app) {
    app.add_flag("--dry-run", dry_run_, "Only say what would be removed");
  }

  CLI::App app_{
      "Fills and inspects dropjit's kernel cache, and describes programs and the machine.",
      "dropjit"};
  CacheOptions options_;
  ProgramChoice program_;
  std::vector<std::string> targets_{"cpu"};
  std::string target_ = "cpu";
  Query query_;
  CacheLimits limits_;
  std::string first_id_;
  std::string second_id_;
  bool json_ = false;
  bool assembly_ = false;
  bool fix_ = false;
  bool dry_run_ = false;
  std::optional<Answer> answer_;
};

}  // namespace
}  // namespace dropjit::tools

int main(int count, char** arguments) {
  using namespace dropjit::tools;
  // Entries hold UTF-8 whatever the user's locale. Numbers stay in the C locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  try {
    add_launcher_packages();
    return CommandLine().run(count, arguments);
  } catch (const dropjit::ValueError& error) {
    complain(error.what());
    return usage_status;
  } catch (const std::exception& error) {
    complain(error.what());
    return failure_status;
  }
}
