#include "launch/profilers/modules.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "base/system.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "launch/command.hpp"

namespace gputally::launch {
namespace {

/// Login nodes are shared.
constexpr int kShellsAtOnce = 4;

/// Takes the module command and a name, and prints `PATH` before and after. Another version may be
/// loaded, so that goes first. If the load fails, something else that is loaded may be in its way.
constexpr const char* kTrial = R"sh(
module() { code=$("$0" sh "$@") && eval "$code"; }
{ module unload "${1%/*}"; before=$PATH
  module load "$1" || { module purge; before=$PATH; module load "$1"; }
} >/dev/null 2>&1 && printf '%s\n%s\n' "$before" "$PATH"
)sh";

/// The program behind the shell's `module`.
std::string module_command() {
  for (const char* name : {"LMOD_CMD", "MODULES_CMD"}) {
    if (std::string path = environment_variable(name).value_or(""); !path.empty()) return path;
  }
  const std::string home = environment_variable("MODULESHOME").value_or("");
  if (home.empty()) return "";
  return find_program("modulecmd", home + "/bin:" + environment_variable("PATH").value_or(""));
}

bool suggests_profiler(std::string_view name) {
  // `pytorch/2.1-cuda12` only brings what the module `cuda` does.
  const std::string family = lower(name.substr(0, name.rfind('/')));
  return std::ranges::any_of(split(family, '/'), [](std::string_view part) {
    return starts_with_any(part, {"cuda", "nsight", "nsys", "ncu", "nvhpc", "nvidia", "nvprof",
                                  "hpc-sdk", "hpc_sdk", "rocm", "rocprof"});
  });
}

/// A terse listing has a folder or a name on each line, with marks such as `(default)` or `<L>`.
std::vector<Module> candidates_in(std::string_view listing) {
  std::vector<Module> modules;
  for (const std::string_view line : split(listing, '\n')) {
    const std::string_view entry = trim(line);
    const std::string_view name = entry.substr(0, entry.find_first_of("( \t"));
    const bool is_alias = contains(entry, "(@");
    if (name.ends_with(':') || name.ends_with('/') || is_alias || !suggests_profiler(name) ||
        name.starts_with('-') || std::ranges::count(modules, name, &Module::name) > 0)
      continue;
    modules.push_back(
        {.name = std::string(name), .is_default = contains(entry.substr(name.size()), "default")});
  }
  return modules;
}

std::optional<std::vector<Profiler>> profilers_of(const std::string& command,
                                                  const std::string& name, double longest_s) {
  const CommandResult result = run_command({"/bin/sh", "-c", kTrial, command, name}, longest_s);
  const auto paths = split(result.output, '\n');
  if (!result.fault.empty() || paths.size() < 2) return std::nullopt;
  // A profiler that was there already is not this module's.
  const auto before = split(paths[0], ':');
  const auto after = split(paths[1], ':');
  std::string added;
  for (const std::string_view folder : after) {
    const bool has_come_first =
        folder == after.front() && !before.empty() && folder != before.front();
    if (has_come_first || std::ranges::count(before, folder) == 0) (added += folder) += ':';
  }
  std::vector<Profiler> profilers;
  for (const ProfilerInfo& info : kProfilerPrograms) {
    if (!find_profiler(info.profiler, added).empty()) profilers.push_back(info.profiler);
  }
  return profilers;
}

}  // namespace

std::vector<Module> survey_modules(double longest_s) {
  const double until_s = monotonic_s() + longest_s;
  const std::string command = module_command();
  if (command.empty()) return {};
  std::vector<Module> modules =
      candidates_in(run_command({command, "sh", "-t", "avail"}, longest_s).output);
  // Lists tend to end with the newest.
  std::ranges::reverse(modules);
  std::ranges::stable_partition(modules, &Module::is_default);

  std::atomic<std::size_t> next = 0;
  const auto try_the_rest = [&] {
    for (std::size_t at = next++; at < modules.size() && monotonic_s() < until_s; at = next++)
      modules[at].profilers = profilers_of(command, modules[at].name, until_s - monotonic_s());
  };
  {
    std::array<std::jthread, kShellsAtOnce> threads;
    for (std::jthread& thread : threads) thread = std::jthread(try_the_rest);
  }
  return modules;
}

}  // namespace gputally::launch
