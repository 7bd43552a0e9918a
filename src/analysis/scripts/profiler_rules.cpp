#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "analysis/scripts/rules.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::scripts {
namespace {

bool starts_python(std::string_view word) {
  const std::string_view name = base_name(word);
  return name.starts_with("python") || name.ends_with(".py") ||
         is_one_of(name, {"torchrun", "accelerate", "deepspeed"});
}

/// A profiler's part of a command, wherever it stands: after `srun`, for example.
struct ProfilerLine {
  int line = 0;
  std::string_view name;
  std::span<const std::string> options;
  bool runs_python = false;

  [[nodiscard]] std::optional<std::string_view> option(WordList names) const {
    for (std::size_t at = 0; at < options.size(); ++at) {
      std::string_view value = options[at];
      if (is_one_of(value, names))
        return at + 1 < options.size() ? std::string_view(options[at + 1]) : "";
      if (is_one_of(value.substr(0, 2), names)) return value.substr(value[2] == '=' ? 3 : 2);
      if (is_one_of(take_until(value, '='), names)) return value;
    }
    return std::nullopt;
  }

  /// A variable from outside, or a file of options, may hold any of them.
  [[nodiscard]] bool has_hidden_options() const {
    for (std::size_t at = 0; at < options.size(); ++at) {
      const bool is_value =
          at > 0 && options[at - 1].starts_with('-') && !contains(options[at - 1], "=");
      const bool is_program = at + 1 == options.size() && !runs_python;
      if (options[at].starts_with('$') && !is_value && !is_program && !contains(options[at], "/"))
        return true;
    }
    return option({"--command-file"}).has_value();
  }

  [[nodiscard]] bool is_nsys(WordList verbs) const {
    return name == "nsys" && !options.empty() && is_one_of(options.front(), verbs);
  }
};

/// To any other command, such as `cp` or `pip`, a profiler's name is only a word.
bool starts_programs(const Command& command) {
  const std::string_view name = base_name(command.words[0]);
  return name.starts_with('$') || name.ends_with("run") || name.starts_with("mpiexec") ||
         is_one_of(name, {"time", "timeout", "env", "sudo", "nice", "nohup", "stdbuf", "numactl",
                          "taskset", "dlprof"}) ||
         (command.words.size() > 1 && is_one_of(command.words[1], {"run", "exec"}));
}

std::optional<ProfilerLine> profiler_in(const Command& command) {
  const auto& words = command.words;
  const auto profiler = std::ranges::find_if(words, [](const std::string& word) {
    return is_one_of(base_name(word), {"nsys", "nvprof", "ncu", "gputally"});
  });
  if (profiler == words.end() || base_name(*profiler) == "gputally") return std::nullopt;
  if (profiler != words.begin() && !starts_programs(command)) return std::nullopt;
  const auto python = std::find_if(profiler, words.end(), starts_python);
  return ProfilerLine{.line = command.line,
                      .name = base_name(*profiler),
                      .options = {profiler + 1, python},
                      .runs_python = python != words.end()};
}

void check_trace_set(const ProfilerLine& nsys, const Marker& marker) {
  const auto traced = nsys.option({"-t", "--trace"});
  if (!traced || traced == "none" || contains(*traced, "nvtx") || contains(*traced, "$")) return;
  marker.mark("nvtx-not-traced", nsys.line,
              "nvtx is missing from --trace, so the capture will have no ranges: no steps, and "
              "nothing to tell loading from the rest.",
              fmt::format("Write --trace={},nvtx.", excerpt(*traced)));
}

/// Empty if it has one. A plain CUDA program under nvprof or ncu is usually short.
std::string_view missing_window(const ProfilerLine& profiler) {
  if (profiler.has_hidden_options() || profiler.option({"-h", "--help"})) return "";
  if (profiler.is_nsys({"profile"})) {
    const bool has_window = profiler.option({"-d", "--duration", "-Y", "--start-later"}) ||
                            profiler.option({"-c", "--capture-range"}).value_or("none") != "none";
    return has_window ? "" : "Add --delay=60 --duration=30 --kill=none";
  }
  if (!profiler.runs_python || profiler.option({"--profile-from-start"})) return "";
  if (profiler.name == "nvprof" && !profiler.option({"-t", "--timeout"}))
    return "Add --profile-from-start off and call torch.cuda.profiler.start() and stop()";
  if (profiler.name == "ncu" &&
      !profiler.option({"-c", "--launch-count", "--nvtx-include", "--kernel-id"}))
    return "Add --launch-skip 1000 --launch-count 100";
  return "";
}

/// The first in a search pattern, as `flop_count_dp` or `dram__bytes`.
std::string_view metric_in(std::string_view pattern) {
  for (const std::string_view start :
       {"flop_count_", "flop_sp_", "flop_dp_", "flop_hp_", "sm__", "smsp__", "dram__"}) {
    const std::size_t at = pattern.find(start);
    if (at == std::string_view::npos || (at > 0 && is_in_name(pattern[at - 1]))) continue;
    const std::string_view rest = pattern.substr(at);
    return {rest.begin(), std::ranges::find_if_not(rest, is_in_name)};
  }
  return "";
}

/// What a script's profilers have been asked for so far.
struct Requests {
  std::set<std::string, std::less<>> databases;
  std::string metrics;
  bool has_profiler = false;
  bool may_have_any_metric = false;

  void add(const ProfilerLine& profiler) {
    if (const auto file = profiler.option({"-o", "--export-profile", "--output-profile"});
        file && profiler.name == "nvprof")
      databases.emplace(base_name(*file));
    const std::string_view asked = profiler.option({"-m", "--metrics"}).value_or("");
    metrics += asked;
    has_profiler = true;
    may_have_any_metric = may_have_any_metric || asked == "all" || contains(asked, "$") ||
                          profiler.has_hidden_options() ||
                          profiler.option({"--analysis-metrics", "--set", "--section", "-i",
                                           "--import", "--import-profile", "--query-metrics"});
  }

  [[nodiscard]] bool is_database(std::string_view word) const {
    const std::string_view kind = word.substr(std::min(word.rfind('.'), word.size()));
    return databases.contains(base_name(word)) ||
           (word.size() > kind.size() && !contains(word, "\\") && !contains(word, "*.") &&
            is_one_of(kind, {".nvvp", ".nsys-rep", ".qdrep", ".ncu-rep"}));
  }
};

void check_search(const Command& search, const Requests& requests, const Marker& marker) {
  bool has_pattern = search.words[0] == "cat";
  for (const std::string& word : std::span(search.words).subspan(1)) {
    if (word.starts_with('-')) continue;
    if (std::exchange(has_pattern, true)) {
      if (!requests.is_database(word)) continue;
      marker.mark(
          "search-of-database", search.line,
          fmt::format("{} is a binary file, in which {} finds no figure.", excerpt(word),
                      search.words[0]),
          "Read it with `gputally profile report`, or have text written: nvprof --log-file.");
    } else if (const std::string_view metric = metric_in(word);
               !metric.empty() && requests.has_profiler && !requests.may_have_any_metric &&
               !contains(requests.metrics, metric)) {
      marker.mark(
          "metric-not-requested", search.line,
          fmt::format("This looks for {}, which no profiler was asked to count.", excerpt(metric)),
          fmt::format("Give the profiler --metrics {}.", excerpt(metric)));
    }
  }
}

}  // namespace

void check_profilers(const Script& script, const Marker& marker) {
  Requests requests;
  const auto is_search = [&](std::size_t at) {
    return at < script.commands.size() &&
           is_one_of(script.commands[at].words[0], {"grep", "egrep", "fgrep", "awk", "sed"});
  };
  for (std::size_t at = 0; at < script.commands.size(); ++at) {
    const Command& command = script.commands[at];
    if (is_search(at) || (command.words[0] == "cat" && command.is_captured && is_search(at + 1))) {
      check_search(command, requests, marker);
    } else if (const auto profiler = profiler_in(command)) {
      requests.add(*profiler);
      if (profiler->is_nsys({"profile", "launch"})) check_trace_set(*profiler, marker);
      if (const std::string_view remedy = missing_window(*profiler); !remedy.empty()) {
        marker.mark(
            "no-capture-window", command.line,
            "There is no capture window, so the whole run is traced. Over whole epochs that "
            "slows the job and leaves a file too large to open.",
            fmt::format("{}, or use `gputally profile record`.", remedy));
      }
    }
  }
}

bool traces_only_own_ranges(const Command& command) {
  const auto profiler = profiler_in(command);
  return profiler && profiler->name != "ncu" &&
         !profiler->option({"--pytorch", "--python-functions-trace"});
}

}  // namespace gputally::scripts
