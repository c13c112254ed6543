// The command that describes the machine and the cache's settings.

#include <dropjit/machine.hpp>

#include <fmt/core.h>

#include "commands.hpp"
#include "quantities.hpp"
#include "report.hpp"
#include "terminal.hpp"

namespace dropjit::tools {
namespace {

Json or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

std::string info_as_json(const Machine& machine, const CacheFolder& folder) {
  const auto library = [](const std::string& version, const std::string& problem) {
    return Json{{"version", or_null(version)}, {"problem", or_null(problem)}};
  };
  Json devices = Json::array();
  for (int i = 0; i < machine.gpu_count(); ++i) {
    devices.push_back({{"name", machine.gpu_name(i)}, {"target", machine.gpu_target(i)}});
  }
  return dump({{"version", DROPJIT_VERSION},
               {"cpu",
                {{"target", machine.cpu_target()},
                 {"triple", machine.cpu_triple()},
                 {"features", machine.cpu_features()},
                 {"compiler", machine.cpu_compiler()}}},
               {"threads", machine.threads()},
               {"nvrtc", library(machine.nvrtc_version(), machine.nvrtc_problem())},
               {"driver", library(machine.cuda_driver_version(), machine.cuda_driver_problem())},
               {"devices", devices},
               {"cache",
                {{"directory", or_null(folder.directory())},
                 {"max_size", folder.max_size()},
                 {"shared", folder.shared()},
                 {"problem", or_null(folder.problem())}}}});
}

std::string info_as_text(const Machine& machine, const CacheFolder& folder) {
  const auto library = [](const std::string& version, const std::string& problem) {
    return problem.empty() ? version : "none: " + problem;
  };
  Table table("<<");
  table.add({"version", DROPJIT_VERSION});
  table.add({"CPU target", fmt::format("{} ({})", machine.cpu_target(), machine.cpu_compiler())});
  table.add({"threads", std::to_string(machine.threads())});
  table.add({"NVRTC", library(machine.nvrtc_version(), machine.nvrtc_problem())});
  table.add({"CUDA driver", library(machine.cuda_driver_version(), machine.cuda_driver_problem())});
  if (machine.gpu_count() == 0) {
    table.add({"devices", machine.cuda_driver_problem().empty() ? "none: the driver sees no GPU"
                                                                : "none: no usable driver"});
  }
  for (int i = 0; i < machine.gpu_count(); ++i) {
    table.add({fmt::format("cuda:{}", i),
               fmt::format("{} ({})", machine.gpu_name(i), machine.gpu_target(i))});
  }
  table.add({"cache", folder.directory().empty() ? "none" : folder.directory()});
  table.add({"cache limit", format_size(folder.max_size())});
  if (folder.shared()) table.add({"cache shared", "yes"});
  const std::string problem = folder.problem();
  if (!problem.empty()) table.add({"cache problem", problem});
  return table.render();
}

}  // namespace

Answer info(const CacheFolder& folder, Format format) {
  const Machine machine;
  return {format == Format::json ? info_as_json(machine, folder) : info_as_text(machine, folder)};
}

}  // namespace dropjit::tools
