#include "app/doctor/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "device/rapl.hpp"
#include "meter/warnings.hpp"
#include "report/values.hpp"

namespace gputally::doctor {
namespace {

using Result = Verdict::Result;

bool leaves_hardware_unchecked(const Warning& warning) {
  constexpr std::array kIds{"driver-hung",        "driver-unusable", "gpu-unopened",
                            "amd-library-absent", "amd-init-failed", "amd-abi-unknown"};
  return std::ranges::count(kIds, warning.id) > 0;
}

std::string name_in_sentence(const Trace& trace) {
  if (trace.metric == Metric::kPower) return "power";
  if (trace.metric == Metric::kAveragePower) return "averaged power";
  std::string text(trace.label());
  // `GPU` and `SM` keep their capitals.
  if (text.size() > 1 && text[1] == to_lower(text[1])) text[0] = to_lower(text[0]);
  return text;
}

std::string sensors_that_are(std::string_view state, const Observation& seen) {
  std::vector<std::string> labels;
  for (const Trace& trace : seen.traces) {
    if (trace.state() == state) labels.push_back(name_in_sentence(trace));
  }
  return in_words(labels, "and");
}

bool tells_energy(const Observation& seen) {
  return seen.counter().latest() || seen.power().latest();
}

void add_problems(const Observation& seen, std::vector<Warning>& all) {
  const std::string device = meter::label_of(seen.info);
  const auto warn = [&](const char* id, const std::string& text, const char* remedy) {
    all.push_back({.id = id, .text = device + text, .remedy = remedy});
  };
  const auto warn_of = [&](std::string_view state, const char* id, std::string_view verb,
                           const char* remedy) {
    if (const std::string sensors = sensors_that_are(state, seen); !sensors.empty())
      warn(id, fmt::format(" {} its {}.", verb, sensors), remedy);
  };
  constexpr const char* kSeeDmesg = "Look for Xid or other driver errors in `dmesg`.";
  if (!sensors_that_are("lost", seen).empty()) {
    warn("device-lost", " dropped out.", kSeeDmesg);
  } else if (!tells_energy(seen)) {
    warn("energy-unreadable", " tells neither energy nor power, so its energy will be unknown.",
         "Virtual GPUs and some small cards have no such sensor. Leave it out with --devices, so "
         "that "
         "the others have a total.");
  }
  warn_of("no permission", "sensor-forbidden", "denies this user",
          "Ask the machine's administrator; a container may need more of the device's files.");
  warn_of("failed", "sensor-failed", "failed to give", kSeeDmesg);
  warn_of("implausible", "sensor-implausible", "gave an impossible value for",
          "Such values count as missing. A newer driver may mend them.");
  const Throttle throttle = seen.throttle.value_or(0);
  if ((throttle & kThrottledByHeat) != 0)
    warn("throttled", " is slowed by heat.", "Have its cooling looked at.");
  if ((throttle & kThrottledByHardware) != 0)
    warn("throttled", " is slowed by its hardware's own brake.",
         "Have its power supply looked at.");
}

/// Other commands say nothing of a machine without RAPL, since most virtual ones are.
bool lacks_cpus_in_silence(const Examination& examination) {
  const auto rules_it_out = [](const Examined& device) {
    const DeviceInfo& info = device.seen.info;
    return info.kind != DeviceKind::kGpu || info.is_simulated;
  };
  const auto explains_it = [](const Warning& warning) {
    return warning.id.starts_with("rapl-") || warning.id.starts_with("jetson-") ||
           warning.id == "driver-hung";
  };
  return std::ranges::none_of(examination.devices, rules_it_out) &&
         std::ranges::none_of(examination.warnings, explains_it);
}

/// One sentence for each text that `describe` gives, which names the devices that it is true of.
void add_by_device(const Examination& examination, std::vector<std::string>& sentences,
                   std::string_view heading, std::string (*describe)(const Observation&)) {
  struct Group {
    std::string text;
    std::vector<std::string> devices;
  };
  std::vector<Group> groups;
  for (const Examined& device : examination.devices) {
    const std::string text = describe(device.seen);
    if (text.empty()) continue;
    auto group = std::ranges::find(groups, text, &Group::text);
    if (group == groups.end()) group = groups.insert(group, {.text = text});
    group->devices.push_back(meter::label_of(device.seen.info));
  }
  const auto gpus = std::ranges::count(examination.devices, DeviceKind::kGpu,
                                       [](const Examined& each) { return each.seen.info.kind; });
  for (const auto& [text, devices] : groups) {
    const bool is_every_gpu =
        gpus > 1 && std::ssize(devices) == gpus && devices.back().starts_with("GPU");
    sentences.push_back(fmt::format("{} {}: {}", heading,
                                    is_every_gpu ? "each GPU" : in_words(devices, "and"), text));
  }
}

std::string unsupported_sensors(const Observation& seen) {
  if (seen.info.kind != DeviceKind::kGpu) return "";
  const std::string sensors = sensors_that_are("unsupported", seen);
  return sensors.empty() ? "" : sensors + ".";
}

std::string what_can_be_measured(const Examination& examination) {
  std::vector<std::string> parts;
  for (const auto& [kind, noun] : {std::pair{DeviceKind::kGpu, "GPU"},
                                   {DeviceKind::kCpu, "CPU"},
                                   {DeviceKind::kDram, "memory bank"},
                                   {DeviceKind::kBoard, "board"}}) {
    const auto count =
        std::ranges::count_if(examination.devices, [wanted = kind](const Examined& device) {
          return device.seen.info.kind == wanted && tells_energy(device.seen);
        });
    if (count > 0) parts.push_back(counted(count, noun));
  }
  return parts.empty() ? "No energy can be measured here."
                       : fmt::format("Energy can be measured for {}.", in_words(parts, "and"));
}

std::string how_the_checks_went(const Examination& examination) {
  const auto count = [&](Result result) {
    std::int64_t total = 0;
    for (const Examined& device : examination.devices) {
      total += std::ranges::count(device.checks, result,
                                  [](const Check& each) { return each.verdict.result; });
    }
    return total;
  };
  return fmt::format("The self-test {}: {} passed, {} failed and {} skipped.",
                     failures_in(examination).empty() ? "passed" : "failed",
                     counted(count(Result::kPassed), "check"), count(Result::kFailed),
                     count(Result::kSkipped));
}

/// The best profiler that any module has, and the first module with it.
std::string module_to_load(const std::vector<launch::Module>& modules) {
  for (const launch::ProfilerInfo& info : launch::kProfilerPrograms) {
    const auto has_it = [&](const launch::Module& module) {
      return module.profilers && std::ranges::count(*module.profilers, info.profiler) > 0;
    };
    const auto first = std::ranges::find_if(modules, has_it);
    if (first == modules.end()) continue;
    return fmt::format("{} is in {} of {}, as by `module load {}`.", info.name,
                       std::ranges::count_if(modules, has_it),
                       counted(std::ssize(modules), "GPU module"),
                       shell_quoted(excerpt(first->name, 200)));
  }
  return "";
}

void add_profiling(const Examination& examination, std::vector<std::string>& sentences) {
  const std::string to_load = module_to_load(examination.modules);
  if (examination.surroundings.profilers.empty()) {
    sentences.emplace_back(
        to_load.empty()
            ? "No profiler is on PATH or in a module, so `profile record` will use PyTorch's."
            : "No profiler is on PATH.");
  }
  if (!to_load.empty()) sentences.push_back(to_load);
  const auto untried =
      std::ranges::count_if(examination.modules, [](const auto& each) { return !each.profilers; });
  if (untried > 0)
    sentences.push_back(
        fmt::format("{} did not load, or not in time.", counted(untried, "module")));
  if (!to_load.empty() && !examination.surroundings.may_profile.has_value())
    sentences.emplace_back(
        "Whether counters are permitted shows only on a node with an NVIDIA GPU.");
}

}  // namespace

std::vector<Warning> problems_in(const Examination& examination) {
  std::vector<Warning> all = examination.warnings;
  if (lacks_cpus_in_silence(examination)) all.push_back(device::no_rapl_warning());
  for (const auto& [seen, checks] : examination.devices) {
    add_problems(seen, all);
    for (const auto& [id, verdict] : checks) {
      if (verdict.result != Result::kFailed) continue;
      all.push_back({.id = fmt::format("check-{}", id),
                     .text = fmt::format("{}: {}", meter::label_of(seen.info), verdict.problem),
                     .remedy = verdict.remedy});
    }
  }
  all.insert(all.end(), examination.limits.problems.begin(), examination.limits.problems.end());
  if (examination.surroundings.may_profile == false) {
    all.push_back({.id = "profiling-forbidden",
                   .text = "NVIDIA's performance counters are for administrators only, so ncu will "
                           "not work. Timelines and energy do not need them.",
                   .remedy = "An administrator can load the nvidia module with "
                             "NVreg_RestrictProfilingToAdminUsers=0."});
  }
  return all;
}

std::vector<std::string> failures_in(const Examination& examination) {
  std::vector<std::string> lines;
  if (!examination.was_checked) return lines;
  for (const auto& [seen, checks] : examination.devices) {
    for (const auto& [id, verdict] : checks) {
      if (verdict.result == Result::kFailed)
        lines.push_back(fmt::format("{} failed the check {}", meter::label_of(seen.info), id));
    }
  }
  if (examination.devices.empty()) {
    lines.emplace_back("no device could be checked");
  } else if (std::ranges::any_of(examination.warnings, leaves_hardware_unchecked)) {
    lines.emplace_back("not every device could be checked");
  }
  return lines;
}

std::vector<std::string> summary_of(const Examination& examination) {
  std::vector sentences{what_can_be_measured(examination)};
  if (examination.was_checked) sentences.push_back(how_the_checks_went(examination));
  if (!examination.limits.verdict.empty()) sentences.push_back(examination.limits.verdict);
  add_by_device(examination, sentences, "On",
                [](const Observation& seen) { return seen.info.note; });
  add_by_device(examination, sentences, "Unsupported on", unsupported_sensors);
  add_profiling(examination, sentences);
  return sentences;
}

}  // namespace gputally::doctor
