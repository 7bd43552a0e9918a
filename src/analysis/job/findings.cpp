#include "analysis/job/findings.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/gpu_request.hpp"

namespace gputally::job {
namespace {

/// Drivers average utilisation over up to a second, so anything shorter may be their doing.
constexpr double kShortestS = 2;
/// Of a GPU's time. A part is also worth a finding from `Thresholds::idle_tail_s`.
constexpr double kLargeShare = 0.2;
constexpr double kLargeBrakedShare = 0.05;
constexpr std::size_t kGpusNamed = 4;
constexpr const char* kProfileCommand = "gputally profile record -- PROGRAM";

struct Case {
  const JobUse& use;
  const Thresholds& thresholds;
  bool is_in_slurm;

  [[nodiscard]] bool is_long(double part_s, const TimeSplit& split) const {
    return part_s >= thresholds.idle_tail_s ||
           (part_s >= kShortestS && part_s >= kLargeShare * split.observed_s());
  }
  [[nodiscard]] std::string for_slurm(std::string line) const {
    return is_in_slurm ? std::move(line) : "";
  }
};

/// The GPUs that meet a rule, and the seconds of theirs that it claims.
class Culprits {
 public:
  Culprits(const Case& of, const std::function<Maybe<>(const Behaviour&)>& claim_s)
      : Culprits(of, [&](const DeviceUse& gpu) { return claim_s(gpu.behaviour); }) {}

  Culprits(const Case& of, const std::function<Maybe<>(const DeviceUse&)>& claim_s) {
    for (const DeviceUse& device : of.use.devices) {
      const Maybe<> own_s = device.is_gpu() ? claim_s(device) : Maybe<>{};
      all_gpus_ += device.is_gpu() ? 1 : 0;
      if (!(own_s > 0.0)) continue;
      gpus_.push_back(&device);
      names_.push_back(name_of(device, of.use));
      claimed_s_ += *own_s;
      measured_s_ += device.measured_s;
      gpu_s_ += *own_s * device.info.share;
      idle_j_ = idle_j_ + (device.idle_power_w * own_s);
    }
  }

  [[nodiscard]] std::int64_t count() const { return std::ssize(gpus_); }
  [[nodiscard]] std::int64_t others() const { return all_gpus_ - count(); }
  [[nodiscard]] const std::vector<const DeviceUse*>& gpus() const { return gpus_; }
  [[nodiscard]] double gpu_hours() const { return gpu_s_ / kHour; }

  /// `GPU 1, GPU 3`, `All 8 GPUs` or `5 of 8 GPUs`.
  [[nodiscard]] std::string names() const {
    if (others() == 0) return count() == 1 ? "The GPU" : fmt::format("All {} GPUs", count());
    if (names_.size() > kGpusNamed) return fmt::format("{} of {} GPUs", count(), all_gpus_);
    return fmt::to_string(fmt::join(names_, ", "));
  }
  /// `12 min (30% of the run)`, on average.
  [[nodiscard]] std::string length() const {
    return fmt::format("{} ({} of the run)",
                       readable_duration(claimed_s_ / static_cast<double>(count())),
                       readable_share(std::min(1.0, claimed_s_ / measured_s_)));
  }
  [[nodiscard]] std::string idle_evidence(const Case& of) const {
    std::string text = fmt::format("Utilisation stayed under {:g}% for {}.",
                                   of.thresholds.active_util_pct, length());
    if (idle_j_) {
      const bool is_large = idle_j_ >= 1e6;
      text +=
          fmt::format(" Idling drew about {} {}.",
                      readable_number(idle_j_ / (is_large ? 1e6 : 1e3)), is_large ? "MJ" : "kJ");
    }
    return text;
  }
  [[nodiscard]] Maybe<> idle_kwh() const { return idle_j_ / kJoulesPerKwh; }
  [[nodiscard]] Maybe<> greatest_of(Maybe<> Behaviour::* figure) const {
    Maybe<> most;
    for (const DeviceUse* gpu : gpus_) most = greatest(most, gpu->behaviour.*figure);
    return most;
  }

 private:
  std::vector<const DeviceUse*> gpus_;
  std::vector<std::string> names_;
  std::int64_t all_gpus_ = 0;
  double claimed_s_ = 0;
  double measured_s_ = 0;
  double gpu_s_ = 0;
  Maybe<> idle_j_ = 0.0;
};

/// Of the GPUs that worked at some time, those on which this part is long.
Culprits with_long(const Case& of, double TimeSplit::* part) {
  return {of, [&](const Behaviour& gpu) {
            const TimeSplit& split = gpu.split;
            return split.active_s() > 0 && of.is_long(split.*part, split) ? split.*part : 0;
          }};
}

std::optional<Finding> unused_gpus(const Case& of) {
  const Culprits unused(of, [](const DeviceUse& gpu) {
    const TimeSplit& split = gpu.behaviour.split;
    const bool is_unused = gpu.was_watched() && split.active_s() == 0;
    return is_unused && split.idle_s() >= kShortestS ? split.idle_s() : 0;
  });
  if (unused.count() == 0) return std::nullopt;
  if (unused.others() == 0) {
    return Finding{
        .id = "never-used-gpus",
        .title = "The job showed no GPU work",
        .evidence = unused.idle_evidence(of),
        .gpu_hours = unused.gpu_hours(),
        .assumption = "It would run as well without a GPU.",
        .next_step =
            "Check that the program finds the GPU and was built for it. If it needs none, "
            "ask for none.",
        .command = of.for_slurm("#SBATCH --gres=gpu:0")};
  }
  return Finding{.id = "unused-gpus",
                 .title = unused.names() + " never worked",
                 .evidence = unused.idle_evidence(of),
                 .gpu_hours = unused.gpu_hours(),
                 .assumption = "A GPU that never worked, while others did, was not needed.",
                 .next_step = "Ask for only the GPUs that it uses, or start a process on each.",
                 .command = of.for_slurm(
                     "#SBATCH " + gpu_request(unused.others(), nodes_of(of.use).size() > 1))};
}

std::optional<Finding> idle_start(const Case& of) {
  const Culprits waiting = with_long(of, &TimeSplit::idle_start_s);
  if (waiting.count() == 0) return std::nullopt;
  return Finding{
      .id = "idle-start",
      .title = fmt::format("{} waited {} for the first work", waiting.names(), waiting.length()),
      .evidence = waiting.idle_evidence(of),
      .gpu_hours = waiting.gpu_hours(),
      .assumption = "Nothing before a GPU's first work needed that GPU. The whole start counts.",
      .next_step = "Download, unpack and prepare the data beforehand, in a job without GPUs.",
      .command = of.for_slurm(
          "sbatch --dependency=afterok:$(sbatch --parsable --gres=gpu:0 prepare.sh) job.sh")};
}

std::optional<Finding> idle_tail(const Case& of) {
  const Culprits kept = with_long(of, &TimeSplit::idle_tail_s);
  if (kept.count() == 0) return std::nullopt;
  return Finding{
      .id = "idle-tails",
      .title = fmt::format("{} stood idle for {} after the last work", kept.names(), kept.length()),
      .evidence = kept.idle_evidence(of),
      .gpu_hours = kept.gpu_hours(),
      .assumption = "Nothing after a GPU's last work needed that GPU. The whole tail counts.",
      .next_step = "End the job with its GPU work, and run the rest without GPUs.",
      .command = of.for_slurm("sbatch --dependency=afterok:$SLURM_JOB_ID --gres=gpu:0 rest.sh")};
}

std::optional<Finding> idle_pauses(const Case& of) {
  // Unlike a start or a tail, pauses add up in any long job, so only their share counts.
  const Culprits pausing(of, [](const Behaviour& gpu) {
    const double paused_s = gpu.split.paused_s;
    return paused_s >= std::max(kShortestS, kLargeShare * gpu.split.observed_s()) ? paused_s : 0;
  });
  if (pausing.count() == 0) return std::nullopt;
  const TimeSplit& first = pausing.gpus().front()->behaviour.split;
  // A summary of samples does not keep the longest.
  const std::string example =
      first.pauses == 0
          ? ""
          : fmt::format("{} had {}, the longest of {} s. ",
                        name_of(*pausing.gpus().front(), of.use), counted(first.pauses, "pause"),
                        readable_number(first.longest_pause_s));
  return Finding{
      .id = "idle-pauses",
      .title = fmt::format("{} paused for {} between work", pausing.names(), pausing.length()),
      .evidence = example + pausing.idle_evidence(of),
      .gpu_hours = pausing.gpu_hours(),
      .assumption = "What the CPUs do meanwhile could overlap with the GPU's work.",
      .saved_gpu_kwh = pausing.idle_kwh(),
      .next_step =
          "Load data ahead with more workers, and save checkpoints in the background. A "
          "profile shows what it waits for.",
      .command = kProfileCommand};
}

std::optional<Finding> stall(const Case& of) {
  // A light kernel looks the same, so only an unbroken stall of some minutes is taken for a hang.
  const double shortest_s = std::min(5 * kMinute, of.thresholds.idle_tail_s);
  const Culprits hung(of, [&](const Behaviour& gpu) {
    const double longest_s = gpu.split.longest_stall_s;
    return longest_s >= shortest_s && of.is_long(longest_s, gpu.split) ? gpu.split.stalled_s : 0;
  });
  if (hung.count() == 0) return std::nullopt;
  return Finding{
      .id = "stalled-jobs",
      .title = fmt::format("{} looked busy but computed next to nothing for {}", hung.names(),
                           hung.length()),
      .evidence =
          fmt::format("Utilisation read {:g}% or more, with hardly any SM activity or power.",
                      of.thresholds.stalled_util_pct),
      .gpu_hours = hung.gpu_hours(),
      .assumption = "Such a GPU is waiting and not working. All its stalled time counts.",
      .next_step =
          "Look in the log for a rank that died or a collective that never returned. Let "
          "one such failure end the whole run.",
      .command = "export SLURM_KILL_BAD_EXIT=1 TORCH_NCCL_ASYNC_ERROR_HANDLING=1"};
}

std::optional<Finding> light_load(const Case& of) {
  const Culprits light(of, [&](const Behaviour& gpu) {
    const bool is_light = gpu.active_util_pct < of.thresholds.low_util_pct;
    return is_light && of.is_long(gpu.split.working_s, gpu.split) ? gpu.split.working_s : 0;
  });
  if (light.count() == 0) return std::nullopt;
  const bool fits_half = std::ranges::all_of(light.gpus(), [](const DeviceUse* gpu) {
    return gpu->behaviour.peak_memory_mib * 1.2 <= gpu->behaviour.memory_total_mib / 2.0;
  });
  const std::string util = readable_share(light.greatest_of(&Behaviour::active_util_pct) / 100.0);
  return Finding{
      .id = "low-utilisation",
      .title = fmt::format("{} averaged {} utilisation or less while working", light.names(), util),
      .evidence =
          fmt::format("That was for {}, with at most {} of {} GiB in use.", light.length(),
                      readable_number(light.greatest_of(&Behaviour::peak_memory_mib) / 1024.0),
                      readable_number(light.greatest_of(&Behaviour::memory_total_mib) / 1024.0)),
      .gpu_hours = light.gpu_hours() / 2,
      .assumption = "The same work would fit half the time, or half the GPU.",
      .next_step = fits_half ? "Raise the batch size, or take a MIG slice or a smaller GPU."
                             : "Its memory fits no smaller GPU. A profile shows what it waits for.",
      .command = fits_half ? "" : kProfileCommand};
}

std::optional<Finding> throttling(const Case& of) {
  const Culprits slowed(of, [](const Behaviour& gpu) {
    const Maybe<> braked_s = greatest(gpu.braked_by(Brake::kHeat), gpu.braked_by(Brake::kHardware));
    return braked_s >= std::max(kShortestS, kLargeBrakedShare * gpu.split.active_s()) ? braked_s
                                                                                      : 0;
  });
  if (slowed.count() == 0) return std::nullopt;
  const bool is_heat = slowed.gpus().front()->behaviour.braked_by(Brake::kHeat) > 0.0;
  return Finding{
      .id = "throttled-gpus",
      .title = fmt::format("{} throttled {} for {}", slowed.names(),
                           is_heat ? "from heat" : "in hardware", slowed.length()),
      .evidence = fmt::format("The driver held the clocks down. The peak temperature was {} °C.",
                              readable_number(slowed.greatest_of(&Behaviour::peak_temperature_c))),
      .assumption = "How much slower that made the job is not known, so it has no size.",
      .next_step =
          "Tell the machine's operators, since the cooling or the power supply is at fault.",
      .command = "nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER"};
}

}  // namespace

std::vector<Finding> findings_of(const JobUse& use, const Thresholds& thresholds,
                                 bool is_in_slurm) {
  const Case of{.use = use, .thresholds = thresholds, .is_in_slurm = is_in_slurm};
  std::vector<Finding> findings;
  for (const auto rule :
       {unused_gpus, idle_start, idle_tail, idle_pauses, stall, light_load, throttling}) {
    if (auto finding = rule(of)) findings.push_back(std::move(*finding));
  }
  std::ranges::stable_sort(findings, std::greater{}, &Finding::gpu_hours);
  return findings;
}

}  // namespace gputally::job
