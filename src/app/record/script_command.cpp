#include "app/record/script_command.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

/// sbatch has quoting of its own, in which a backslash escapes anything but the end of the line.
std::string sbatch_line(std::string_view option) {
  if (std::ranges::any_of(option, [](char c) { return c != ' ' && is_blank(c); })) {
    throw UsageError(fmt::format("'{}' cannot stand in an #SBATCH line", excerpt(option)),
                     "Leave out its line breaks and other control characters.");
  }
  if (!option.starts_with('-')) {
    throw UsageError(fmt::format("'{}' is no option of sbatch", excerpt(option)),
                     "Write it as --NAME=VALUE.");
  }
  // A blank may stand for the `=`, as in `-C a100`.
  const std::size_t value = option.find_first_of("= ") + 1;
  if (option.find_first_of(" \"'\\#", value) == std::string_view::npos)
    return fmt::format("#SBATCH {}\n", option);
  std::string line = fmt::format("#SBATCH {}\"", option.substr(0, value));
  for (const char c : option.substr(value)) {
    if (c == '"' || c == '\\') line += '\\';
    line += c;
  }
  return line + "\"\n";
}

ScriptSettings merged(ScriptSettings settings, const ScriptSettings& flags) {
  for (const auto member :
       {&ScriptSettings::partition, &ScriptSettings::account, &ScriptSettings::qos,
        &ScriptSettings::constraint, &ScriptSettings::gpu_model}) {
    if (!(flags.*member).empty()) settings.*member = flags.*member;
  }
  if (!flags.modules.empty()) settings.modules = flags.modules;
  settings.sbatch_options.insert(settings.sbatch_options.end(), flags.sbatch_options.begin(),
                                 flags.sbatch_options.end());
  return settings;
}

/// Where the settings say nothing else, a GPU gets its share of the smallest node that fits.
void share_out_nodes(const Site& site, int gpus, ScriptSettings& settings) {
  Maybe<> cpus;
  Maybe<> memory_gib;
  Maybe<> most_gpus;
  for (const GpuPool& pool : site.pools) {
    if (pool.nodes.empty() || pool.until_s < unix_now_s() ||
        (!settings.gpu_model.empty() && pool.model != lower(settings.gpu_model)))
      continue;
    const double on_node = pool.gpus / static_cast<double>(pool.nodes.size());
    most_gpus = greatest(most_gpus, on_node);
    if (on_node < gpus) continue;
    cpus = least(cpus, pool.cpus_per_node / on_node);
    // Slurm keeps some of a node's memory back.
    memory_gib = least(memory_gib, pool.memory_mib_per_node * 0.9 / 1024.0 / on_node);
  }
  const bool are_all_known =
      std::ranges::none_of(site.pools, [](const GpuPool& pool) { return pool.nodes.empty(); });
  if (are_all_known && most_gpus < static_cast<double>(gpus)) {
    throw UsageError(fmt::format("the settings know no node with {} such GPUs", gpus),
                     fmt::format("Give more --nodes, with up to {:.0f} GPUs on each.", *most_gpus));
  }
  settings.cpus_per_gpu = settings.cpus_per_gpu.or_else(cpus);
  settings.memory_gib_per_gpu = settings.memory_gib_per_gpu.or_else(memory_gib);
}

int cpus_per_task(const ScriptRequest& request, const ScriptSettings& site) {
  // With Slurm's default of one, any job would wait for its data.
  constexpr double kUsualCpusPerGpu = 4;
  return static_cast<int>(std::clamp(
      site.cpus_per_gpu.value_or(kUsualCpusPerGpu) * request.gpus / request.tasks, 1.0, 1e6));
}

std::string directives(const ScriptRequest& request, const ScriptSettings& site) {
  std::string text;
  const auto add = [&](std::string_view name, const auto& value) {
    if (!fmt::to_string(value).empty()) text += sbatch_line(fmt::format("--{}={}", name, value));
  };
  add("job-name", request.job_name);
  add("partition", site.partition);
  add("account", site.account);
  add("qos", site.qos);
  add("constraint", site.constraint);
  add("time", request.time);
  add("nodes", request.nodes);
  add("ntasks-per-node", request.tasks);
  add("gres",
      fmt::format("gpu:{}{}{}", site.gpu_model, site.gpu_model.empty() ? "" : ":", request.gpus));
  add("cpus-per-task", cpus_per_task(request, site));
  // sbatch refuses two ways of asking for memory.
  const bool asks_for_memory = std::ranges::any_of(
      site.sbatch_options, [](const auto& option) { return option.starts_with("--mem-per-"); });
  if (site.memory_gib_per_gpu && !asks_for_memory)
    add("mem",
        fmt::format("{:.0f}G", std::max(std::floor(*site.memory_gib_per_gpu * request.gpus), 1.0)));
  for (const std::string& option : site.sbatch_options) text += sbatch_line(option);
  return text;
}

std::string capture_flags(const CaptureRequest& capture) {
  std::string flags;
  if (capture.profiler) flags += fmt::format(" --profiler {}", name_of(*capture.profiler));
  if (capture.delay_s) flags += fmt::format(" --delay {}", *capture.delay_s);
  if (capture.duration_s) flags += fmt::format(" --duration {}", *capture.duration_s);
  if (capture.skip) flags += fmt::format(" --skip {}", *capture.skip);
  if (capture.count) flags += fmt::format(" --count {}", *capture.count);
  for (const std::string& option : capture.profiler_options)
    flags += " " + shell_quoted("--profiler-option=" + option);
  return flags;
}

}  // namespace

void write_batch_script(const ScriptRequest& request) {
  const Settings settings = load_settings(request.settings);
  ScriptSettings site = merged(settings.script, request.site);
  share_out_nodes(settings.site, request.gpus, site);

  // Only a login shell is sure to know `module`.
  std::string text = fmt::format("#!/bin/bash{}\n{}\nset -e\n", site.modules.empty() ? "" : " -l",
                                 directives(request, site));
  for (const std::string& module : site.modules)
    text += fmt::format("module load {}\n", shell_quoted(module));
  for (const std::string& line : site.setup) text += line + '\n';
  text += fmt::format(
      "\n# Each rank leaves its capture in profile-JOB, and the last to end prints the report.\n"
      "# If the job is slow to start, have the window begin later with --delay SECONDS.\n"
      "srun --cpus-per-task=\"$SLURM_CPUS_PER_TASK\" {} profile record{} \\\n"
      "  --output \"profile-$SLURM_JOB_ID\" --html \"profile-$SLURM_JOB_ID.html\" \\\n  --",
      shell_quoted(std::filesystem::read_symlink("/proc/self/exe").native()),
      capture_flags(request.capture));
  for (const std::string& word : request.command) text += " " + shell_quoted(word);
  write_file(request.output_path, text + '\n');
}

}  // namespace gputally
