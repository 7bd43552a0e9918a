#include "report/job/job_report.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/job/findings.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/host_list.hpp"
#include "report/facts.hpp"
#include "report/job/sections.hpp"
#include "report/values.hpp"

namespace gputally {
namespace job {
namespace {

using enum Unit;

constexpr std::size_t kTitleBytes = 80;
constexpr std::size_t kNamesShown = 8;
constexpr double kNoticeableShare = 0.05;
/// It holds a whole row of a recording, wherever it begins.
constexpr double kSurelyRecordedPauseS = 2;
/// These mean that the job may have had devices which are not even listed.
constexpr auto kNoticesOfHiddenDevices = std::to_array<std::string_view>(
    {"nodes-unmeasured", "devices-unmeasured", "measuring-died", "driver-hung", "driver-unusable",
     "gpu-unopened", "amd-library-absent", "amd-init-failed", "amd-abi-unknown"});

auto gpus_of(const JobUse& use) { return use.devices | std::views::filter(&DeviceUse::is_gpu); }

std::string some_of(const std::vector<std::string>& names) {
  std::string text = fmt::to_string(fmt::join(names | std::views::take(kNamesShown), ", "));
  if (names.size() > kNamesShown) text += fmt::format(" and {} more", names.size() - kNamesShown);
  return text;
}

std::vector<std::string> missing_ranks(const JobUse& use, const JobSubject& subject) {
  std::vector<std::string> missing;
  for (int rank = 0; subject.ranks > 1 && rank < subject.ranks; ++rank) {
    if (!std::ranges::binary_search(use.ranks, rank, {}, &RankEnd::rank))
      missing.push_back(std::to_string(rank));
  }
  return missing;
}

void add_rank_notices(const JobUse& use, const JobSubject& subject, std::vector<Notice>& notices) {
  const std::vector<std::string> nodes = nodes_of(use);
  if (const auto missing = missing_ranks(use, subject); !missing.empty()) {
    std::string text = fmt::format("Nothing has come from {} of {} ({}).", missing.size(),
                                   counted(subject.ranks, "rank"), some_of(missing));
    std::vector<std::string> silent;
    for_each_host(subject.node_list, [&](std::string_view node) {
      if (!std::ranges::binary_search(nodes, node)) silent.emplace_back(node);
    });
    if (std::ssize(nodes) < subject.nodes) {
      text += fmt::format(" The figures are of {} of {}{}.", nodes.size(),
                          counted(subject.nodes, "node"),
                          silent.empty() ? "" : ", without " + some_of(silent));
    }
    notices.push_back({.id = "ranks-missing",
                       .level = Notice::Level::kWarning,
                       .text = text,
                       .remedy = "If they still run, the last to end gives the whole summary. That "
                                 "needs a folder that all the nodes share."});
  }
  std::vector<std::string> killed;
  for (const RankEnd& rank : use.ranks) {
    if (!rank.exit_code) killed.push_back(std::to_string(rank.rank));
  }
  if (killed.empty()) return;
  notices.push_back(
      {.id = "ranks-killed",
       .level = Notice::Level::kWarning,
       .text = fmt::format("gputally was killed before it learnt the status of {} {}.",
                           killed.size() == 1 ? "rank" : "ranks", some_of(killed))});
}

std::string outcome_of(const JobUse& use) {
  const auto failed =
      std::ranges::find_if(use.ranks, [](const RankEnd& rank) { return rank.exit_code != 0; });
  if (failed == use.ranks.end()) return "exit status 0";
  const std::string who = use.ranks.size() > 1 ? fmt::format(" in rank {}", failed->rank) : "";
  if (!failed->exit_code) return "killed" + who;
  if (failed->signal != 0) return fmt::format("ended by signal {}{}", failed->signal, who);
  return fmt::format("exit status {}{}", *failed->exit_code, who);
}

std::string subtitle_of(const JobUse& use, const JobSubject& subject) {
  std::vector<std::string> parts;
  if (!subject.job_id.empty())
    parts.push_back(
        fmt::format("Job {}{}{}", subject.job_id, subject.step.empty() ? "" : ".", subject.step));
  const std::vector<std::string> nodes = nodes_of(use);
  parts.push_back(nodes.size() == 1 ? nodes.front() : counted(std::ssize(nodes), "node"));
  if (use.ranks.size() > 1) parts.push_back(counted(std::ssize(use.ranks), "rank"));
  parts.push_back(subject.zone.readable(use.period.begin_s));
  parts.push_back(outcome_of(use));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> answer_of(const JobUse& use) {
  const std::string time = readable_timing(use.period.length_s());
  const std::int64_t gpus = std::ranges::distance(gpus_of(use));
  if (gpus == 0) return {fmt::format("It ran for {}. No GPU was found to measure.", time)};
  const Maybe<> energy_j = total_of(use, DeviceKind::kGpu, &DeviceUse::energy_j);
  std::vector answer{energy_j ? fmt::format("In {}, {} used {} ({} kWh).", time,
                                            counted(gpus, "GPU"), readable_energy(energy_j),
                                            readable_number(energy_j / kJoulesPerKwh))
                              : fmt::format("It ran for {} on {}. {}", time, counted(gpus, "GPU"),
                                            why_no_gpu_energy(use))};
  const TimeSplit split = gpu_time_split(use);
  if (!std::ranges::all_of(gpus_of(use), &DeviceUse::was_watched)) return answer;
  if (split.observed_s() == 0) return answer;
  const auto share_of = [&](double part_s) { return readable_share(part_s / split.observed_s()); };
  const char* subject = gpus == 1 ? "It was" : "They were";
  if (split.active_s() == 0 || split.idle_s() == 0) {
    answer.push_back(
        fmt::format("{} {} throughout.", subject, split.idle_s() == 0 ? "busy" : "idle"));
    return answer;
  }
  const std::array phases{std::pair(split.idle_start_s, "before the first work"),
                          std::pair(split.paused_s, "in pauses"),
                          std::pair(split.idle_tail_s, "after the last work")};
  std::vector<std::string> parts;
  for (const auto& [idle_s, when] : phases) {
    if (idle_s > 0)
      parts.push_back(
          fmt::format("{} {}", idle_s == split.idle_s() ? "all" : share_of(idle_s), when));
  }
  answer.push_back(fmt::format("{} idle for {} of the time: {}.", subject, share_of(split.idle_s()),
                               in_words(parts, "and")));
  return answer;
}

/// Whether it paused for a noticeable time, and mostly too briefly to leave a row of a recording
/// idle.
bool has_brief_pauses(const JobUse& use) {
  const TimeSplit split = gpu_time_split(use);
  return split.paused_s > kNoticeableShare * split.observed_s() &&
         split.paused_s < kSurelyRecordedPauseS * static_cast<double>(split.pauses);
}

/// The sources of the figures, and what is missing without being worth a warning.
std::string hint_of(const JobUse& use) {
  std::vector<std::string> sentences;
  for (const auto& [name, rate] :
       {std::pair("Price", &use.price), std::pair("Carbon", &use.carbon)}) {
    if (!rate->source.empty()) sentences.push_back(fmt::format("{}: {}.", name, rate->source));
  }
  if (sentences.empty() && !gpus_of(use).empty())
    sentences.emplace_back("--price-per-kwh and --carbon add the cost.");
  if (!total_of(use, DeviceKind::kCpu, &DeviceUse::energy_j))
    sentences.emplace_back("CPUs were not measured; `gputally doctor` says why.");
  if (!use.recordings.empty())
    sentences.push_back(
        fmt::format("Recorded in {}.", use.recordings.size() == 1
                                           ? use.recordings.front()
                                           : counted(std::ssize(use.recordings), "file")));
  if (!use.recordings.empty() && has_brief_pauses(use)) {
    sentences.emplace_back(
        "A recording keeps each second's mean, so `job` and `report` will show pauses this short "
        "as lower utilisation, not as idle time.");
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

Section run_section(const JobUse& use, const JobSubject& subject) {
  Table ranks{
      .key = "ranks",
      .title = "Ranks",
      .columns = {{"rank", "Rank", kCount}, {"node", "Node"}, {"exit_code", "Exit status", kCount}},
      .prominence = use.ranks.size() > 1 ? Prominence::kDetail : Prominence::kData};
  for (const RankEnd& rank : use.ranks)
    ranks.rows.push_back({rank.rank, rank.node, rank.exit_code});
  Table recordings{
      .key = "recordings", .columns = {{"path", "File"}}, .prominence = Prominence::kData};
  for (const std::string& path : use.recordings) recordings.rows.push_back({path});
  return {.key = "ranks",
          .title = "Ranks",
          .facts = {data_fact("exit_code", kCount, exit_code_of(use), "gputally was killed too."),
                    data_fact("start", kTime, use.period.begin_s),
                    data_fact("job_id", kText, Value::unless_empty(subject.job_id),
                              "It was not a Slurm job."),
                    data_fact("complete", kText, is_complete(use, subject))},
          .tables = {std::move(ranks), std::move(recordings)}};
}

Section totals_section(const JobUse& use) {
  TimeMean util_pct;
  Maybe<> peak_memory_mib;
  Maybe<> gpu_hours;
  for (const DeviceUse& gpu : gpus_of(use)) {
    util_pct.add(gpu.behaviour.mean_util_pct, gpu.behaviour.split.observed_s() * gpu.info.share);
    peak_memory_mib = greatest(peak_memory_mib, gpu.behaviour.peak_memory_mib);
    gpu_hours = gpu_hours.value_or(0) + (gpu.measured_s * gpu.info.share / kHour);
  }
  const auto energy_of = [&](DeviceKind kind) { return total_of(use, kind, &DeviceUse::energy_j); };
  const char* no_energy = why_no_gpu_energy(use);
  const char* no_sensor = "No such sensor could be read throughout; `gputally doctor` says why.";
  return {
      .key = "totals",
      .facts = {headline_fact({.key = "elapsed_s",
                               .label = "Time",
                               .unit = kTiming,
                               .value = use.period.length_s()},
                              ""),
                headline_fact({.key = "gpu_energy_j",
                               .label = "GPU energy",
                               .unit = kJoules,
                               .value = energy_of(DeviceKind::kGpu)},
                              no_energy),
                data_fact("gpu_uncertainty_j", kJoules,
                          total_of(use, DeviceKind::kGpu, &DeviceUse::uncertainty_j), no_energy),
                data_fact("gpu_hours", kGpuHours, gpu_hours, no_energy),
                headline_fact({.key = "cpu_energy_j",
                               .label = "CPU energy",
                               .unit = kJoules,
                               .value = energy_of(DeviceKind::kCpu),
                               .note = "Of whole packages, for every job on them."},
                              no_sensor),
                headline_fact({.key = "dram_energy_j",
                               .label = "DRAM energy",
                               .unit = kJoules,
                               .value = energy_of(DeviceKind::kDram)},
                              no_sensor),
                headline_fact({.key = "board_energy_j",
                               .label = "Board energy",
                               .unit = kJoules,
                               .value = energy_of(DeviceKind::kBoard),
                               .note = "It holds the other devices' energy."},
                              no_sensor),
                headline_fact({.key = "util_share",
                               .label = "Utilisation",
                               .unit = kFraction,
                               .value = util_pct.value() / 100.0,
                               .note = "The share of time in which any kernel ran."},
                              no_sensor),
                headline_fact({.key = "peak_memory_mib",
                               .label = "Peak memory",
                               .unit = kMebibytes,
                               .value = peak_memory_mib,
                               .note = "Of the fullest GPU."},
                              no_sensor)}};
}

}  // namespace

bool is_complete(const JobUse& use, const JobSubject& subject) {
  const auto hides_devices = [](const Notice& notice) {
    return std::ranges::count(kNoticesOfHiddenDevices, notice.id) > 0;
  };
  return missing_ranks(use, subject).empty() && std::ranges::none_of(use.notices, hides_devices);
}

const char* why_no_gpu_energy(const JobUse& use) {
  return gpus_of(use).empty() ? "No GPU was found."
                              : "Not every GPU's energy could be read throughout.";
}

}  // namespace job

Document job_report(const job::JobUse& use, const JobSubject& subject) {
  Document document{
      .title = excerpt(
          fmt::to_string(fmt::join(subject.command | std::views::transform(shell_quoted), " ")),
          job::kTitleBytes),
      .subtitle = job::subtitle_of(use, subject),
      .simulated = std::ranges::any_of(use.devices,
                                       [](const auto& device) { return device.info.is_simulated; }),
      .answer = job::answer_of(use),
      .findings = job::findings_of(use, subject.site.thresholds, !subject.job_id.empty()),
      .sections = {job::totals_section(use), job::timeline_section(use), job::devices_section(use),
                   job::cost_section(use, subject), job::work_section(use, subject),
                   job::run_section(use, subject)},
      .notices = use.notices,
      .hint = job::hint_of(use),
      .caveats_title = "What could not be measured",
      .zone = subject.zone,
      .currency = use.currency};
  job::add_rank_notices(use, subject, document.notices);
  return document;
}

}  // namespace gputally
