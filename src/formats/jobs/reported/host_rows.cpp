#include "formats/jobs/reported/host_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "formats/cells/duration.hpp"
#include "formats/jobs/reported/figures.hpp"
#include "formats/jobs/tres.hpp"
#include "formats/table/row_reader.hpp"

namespace gputally {
namespace {

/// Slurm's marks for "no value" lie beyond any real figure.
Maybe<> if_plausible(Maybe<> figure) { return figure >= 0.0 && figure < 1e15 ? figure : Maybe<>{}; }

Maybe<> memory_in_usage(std::string_view list) {
  while (!list.empty()) {
    std::string_view entry = take_until(list, ',');
    if (take_until(entry, '=') == "mem") return parse_tres_mib(entry, 1 / kBytesInMib);
  }
  return {};
}

/// The most that one of a step's nodes held.
struct StepMemory {
  Maybe<> mib;
  bool is_whole = false;
};

StepMemory memory_of_step(const HostRow& step) {
  const bool is_launched = step.kind == StepUse::Kind::kLaunched;
  const Maybe<> total_mib = if_plausible(step.total_memory_mib);
  const Maybe<> task_mib = if_plausible(step.task_memory_mib);
  const Maybe<> tasks_on_node = is_launched ? step.tasks / step.nodes.value_or(1) : 1.0;
  if (!task_mib || !(tasks_on_node > 0.0))
    return {.mib = total_mib.or_else(task_mib), .is_whole = static_cast<bool>(total_mib)};
  // Tasks that do not divide evenly may have been packed on one node.
  const bool is_even = tasks_on_node == std::ceil(*tasks_on_node);
  return {.mib = least(total_mib, task_mib * (is_even ? tasks_on_node : step.tasks)),
          .is_whole = true};
}

/// Steps without times are taken to overlap with all others.
double peak_of_steps_mib(std::span<const HostRow> steps) {
  double held_mib = 0;
  std::vector<std::pair<double, double>> changes;
  for (const HostRow& step : steps) {
    const double mib = memory_of_step(step).mib.value_or(0);
    if (const Maybe<> end_s = step.start_s + step.seconds) {
      changes.emplace_back(*step.start_s, mib);
      changes.emplace_back(std::max(*end_s, *step.start_s + 0.5), -mib);
    } else {
      held_mib += mib;
    }
  }
  std::ranges::sort(changes);
  double peak_mib = held_mib;
  for (const auto& [time_s, mib] : changes) peak_mib = std::max(peak_mib, held_mib += mib);
  return peak_mib;
}

}  // namespace

std::optional<int> shell_exit_code(Maybe<> status, Maybe<> signal) {
  // sacct gives 125 as the signal of a job that ran out of memory.
  constexpr double kLastSignal = 64;
  if (signal > 0.0)
    return signal <= kLastSignal ? 128 + static_cast<int>(*signal) : std::optional<int>();
  return status >= 0.0 && status < 256.0 ? static_cast<int>(*status) : std::optional<int>();
}

HostColumns::HostColumns(const std::vector<std::string>& names)
    : total_cpu_(column_named(names, "TotalCPU")),
      user_cpu_(column_named(names, "UserCPU")),
      system_cpu_(column_named(names, "SystemCPU")),
      max_rss_(column_named(names, "MaxRSS")),
      usage_total_(column_named(names, "TRESUsageInTot")),
      energy_(column_named(names, "ConsumedEnergyRaw")),
      exit_code_(column_named(names, "ExitCode")) {}

HostRow HostColumns::read(const Row& row) const {
  const auto cell = [&](Column column) { return column ? row[*column] : ""; };
  const auto seconds = [&](Column column) {
    const auto parsed = parse_duration(cell(column), 1, DecimalMark::kPoint);
    return parsed ? parsed.value : Maybe<>{};
  };
  std::string_view signal = cell(exit_code_);
  const std::string_view status = take_until(signal, ':');
  return {.cpu_s = seconds(total_cpu_).or_else(seconds(user_cpu_) + seconds(system_cpu_)),
          .task_memory_mib = parse_tres_mib(cell(max_rss_), 1 / kBytesInMib),
          .total_memory_mib = memory_in_usage(cell(usage_total_)),
          .energy_j = parse_tres_count(cell(energy_)),
          .exit_code = shell_exit_code(parse_tres_count(status), parse_tres_count(signal))};
}

HostUse sum_up_host_rows(const HostRow& job, std::span<const HostRow> steps) {
  HostUse use{.exit_code = job.exit_code, .is_memory_whole = true};
  double steps_cpu_s = 0;
  for (const HostRow& step : steps) {
    steps_cpu_s += if_plausible(step.cpu_s).value_or(0);
    use.ran_out_of_memory |= step.state == State::kOutOfMemory;
    use.has_failed_step |= step.state == State::kFailed;
    use.is_memory_whole &= step.kind == StepUse::Kind::kExtern || memory_of_step(step).is_whole;
  }
  // Slurm writes 0 for what it did not gather.
  const auto if_gathered = [](Maybe<> figure) { return figure > 0.0 ? figure : Maybe<>{}; };
  use.cpu_s = if_gathered(greatest(steps_cpu_s, if_plausible(job.cpu_s)));
  use.node_energy_j = if_gathered(if_plausible(job.energy_j));
  const Maybe<> by_jobstats_mib = if_gathered(if_plausible(job.node_memory_mib));
  use.node_memory_mib = greatest(if_gathered(peak_of_steps_mib(steps)), by_jobstats_mib);
  use.is_memory_whole = by_jobstats_mib || (use.is_memory_whole && use.node_memory_mib);
  return use;
}

}  // namespace gputally
