#include "app/doctor/doctor_report.hpp"

#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gputally/measurement.hpp>

#include "app/doctor/diagnosis.hpp"
#include "app/measuring/measuring_request.hpp"
#include "base/median.hpp"
#include "base/text.hpp"
#include "meter/warnings.hpp"

namespace gputally::doctor {
namespace {

const char* energy_source(const Observation& seen) {
  if (seen.counter().latest()) return "counter";
  return seen.power().latest() ? "power" : "nothing";
}

Value throttle_in_words(std::optional<Throttle> throttle) {
  if (!throttle) return {};
  const std::vector<std::string_view> reasons = reasons_in(*throttle);
  return reasons.empty() ? "none" : fmt::to_string(fmt::join(reasons, ", "));
}

const char* name_of(Verdict::Result result) {
  if (result == Verdict::Result::kSkipped) return "skipped";
  return result == Verdict::Result::kPassed ? "passed" : "failed";
}

Table devices_table(const Examination& examination) {
  Table table{
      .key = "devices",
      .title = "Devices",
      .columns = {{"device", "Device"},
                  {"kind", "Kind"},
                  {"vendor", "Vendor"},
                  {"name", "Name"},
                  {"uuid", "UUID"},
                  {"pci_address", "PCI address"},
                  {"index", "Driver's number", Unit::kCount},
                  {"share", "Share", Unit::kFraction},
                  {"energy_from", "Energy from"},
                  {"power_w", "Power", Unit::kWatts},
                  {"throttled_by", "Slowed by"},
                  {"processes", "Processes", Unit::kCount},
                  {"note", "Note"}},
      .prominence = Prominence::kSummary,
      .summary_columns = {"device", "name", "energy_from", "power_w", "throttled_by", "processes"},
      .is_shown_whole = true};
  for (const auto& [seen, checks] : examination.devices) {
    const DeviceInfo& info = seen.info;
    table.rows.push_back({meter::label_of(info), gputally::name_of(info.kind), info.vendor,
                          info.name, info.uuid, Value::unless_empty(info.pci_address), info.index,
                          info.share, energy_source(seen), seen.power().latest(),
                          throttle_in_words(seen.throttle), seen.processes,
                          Value::unless_empty(info.note)});
  }
  return table;
}

Table sensors_table(const Examination& examination) {
  Table table{.key = "sensors",
              .title = "Sensors",
              .note = "A sensor's name ends with its unit.",
              .columns = {{"device", "Device"},
                          {"sensor", "Sensor"},
                          {"state", "State"},
                          {"value", "Last reading", Unit::kNumber},
                          {"call_s", "Time for a call", Unit::kTiming}}};
  for (const auto& [seen, checks] : examination.devices) {
    for (const Trace& trace : seen.traces) {
      table.rows.push_back({meter::label_of(seen.info), trace.key(), trace.state(), trace.latest(),
                            median(trace.calls_s)});
    }
  }
  return table;
}

Table checks_table(const Examination& examination) {
  Table table{.key = "checks",
              .title = "Self-test",
              .columns = {{"device", "Device"},
                          {"id", "Check"},
                          {"result", "Result"},
                          {"found", "Found"},
                          {"value", "Value", Unit::kNumber}},
              .prominence = Prominence::kSummary,
              .summary_columns = {"device", "id", "result", "found"},
              .is_shown_whole = true};
  for (const auto& [seen, checks] : examination.devices) {
    for (const auto& [id, verdict] : checks) {
      table.rows.push_back(
          {meter::label_of(seen.info), id, name_of(verdict.result), verdict.found, verdict.value});
    }
  }
  return table;
}

/// Worth the terminal's room only if it is known.
Fact fact(std::string key, std::string label, Value value, std::string why_unknown) {
  const bool is_known = value.is_known();
  return {.key = std::move(key),
          .label = std::move(label),
          .value = std::move(value),
          .note = is_known ? "" : std::move(why_unknown),
          .prominence = is_known ? Prominence::kSummary : Prominence::kPage};
}

Table modules_table(const std::vector<launch::Module>& modules) {
  Table table{
      .key = "modules",
      .title = "Environment modules",
      .columns = {{"name", "Module"}, {"is_default", "Default"}, {"profilers", "Profilers"}},
      .prominence = Prominence::kSummary,
      .summary_columns = {"name", "profilers"}};
  for (const launch::Module& module : modules) {
    Value profilers;
    if (module.profilers)
      profilers = fmt::to_string(
          fmt::join(*module.profilers | std::views::transform(launch::name_of), " "));
    table.rows.push_back({to_clean_utf8(module.name), module.is_default, profilers});
  }
  return table;
}

Section software_section(const Examination& examination) {
  const Surroundings& around = examination.surroundings;
  Table profilers{.key = "profilers",
                  .title = "Profilers",
                  .columns = {{"name", "Program"}, {"purpose", "Purpose"}, {"path", "Path"}},
                  .prominence = Prominence::kSummary,
                  .summary_columns = {"name", "purpose"}};
  for (const auto& [info, path] : around.profilers)
    profilers.rows.push_back({info.name, info.purpose, to_clean_utf8(path)});
  return {.key = "software",
          .title = "Drivers, permissions and profilers",
          .facts = {fact("nvidia_driver", "NVIDIA driver",
                         Value::unless_empty(examination.nvidia_driver),
                         "No NVIDIA GPU is in use, or its driver does not tell."),
                    fact("permissions.set_limits", "May set power limits directly",
                         around.may_set_limits, "/proc/self/status cannot be read."),
                    fact("permissions.profile", "May read performance counters", around.may_profile,
                         "/proc/driver/nvidia/params does not tell.")},
          .tables = {std::move(profilers), modules_table(examination.modules)}};
}

Section control_section(const Limits& limits) {
  Table changes{.key = "control.changes",
                .title = "Settings that gputally has changed",
                .columns = {{"gpu", "GPU"},
                            {"original", "Original"},
                            {"uid", "User", Unit::kCount},
                            {"pid", "Process", Unit::kCount},
                            {"is_running", "Still runs"},
                            {"slurm_job", "Job"}},
                .prominence = Prominence::kSummary,
                .summary_columns = {"gpu", "original", "is_running"}};
  for (const control::JournalEntry& entry : limits.changes) {
    changes.rows.push_back({entry.gpu_uuid, describe(entry.original), entry.uid, entry.pid,
                            entry.is_owner_alive, Value::unless_empty(entry.slurm_job)});
  }
  return {.key = "control",
          .title = "Power limits and clocks",
          .facts = {fact("control.route", "Way to set limits", Value::unless_empty(limits.route),
                         "There is no GPU, or the process's rights cannot be read."),
                    fact("control.daemon", "Daemon", Value::unless_empty(limits.daemon),
                         "None answers.")},
          .tables = {std::move(changes)}};
}

}  // namespace

Document document_of(const Examination& examination) {
  Document document{.title = "What gputally can measure here", .answer = summary_of(examination)};
  for (const Examined& device : examination.devices)
    document.simulated |= device.seen.info.is_simulated;
  document.sections.push_back({.key = "devices",
                               .title = "Devices and sensors",
                               .tables = {devices_table(examination), sensors_table(examination)}});
  if (examination.was_checked) {
    document.sections.push_back(
        {.key = "checks", .title = "Self-test", .tables = {checks_table(examination)}});
  }
  document.sections.push_back(software_section(examination));
  document.sections.push_back(control_section(examination.limits));
  for (const Warning& problem : problems_in(examination))
    document.notices.push_back(notice_of(problem));
  document.failed_thresholds = failures_in(examination);
  document.caveats_title = "Problems";
  document.hint = examination.was_checked
                      ? "--json gives every sensor."
                      : "--check tests the sensors, and --json gives every one of them.";
  return document;
}

}  // namespace gputally::doctor
