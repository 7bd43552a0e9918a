#include "report/cluster/actions_section.hpp"

#include <array>

#include <fmt/format.h>

#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/telemetry/actions/exemptions.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

using actions::Exemptions;

/// In the order of `Verdict::Outcome`.
constexpr std::array<std::string_view, 3> kOutcomes{"passed", "breached", "unjudged"};

std::vector<Fact> totals_of(const ClusterContext& context, const std::vector<Finding>& findings) {
  Maybe<> gpu_hours = context.selection.gpu_s * 0.0;
  Maybe<> kwh;
  for (const Finding& finding : findings) {
    gpu_hours = gpu_hours + finding.gpu_hours;
    if (finding.saved_gpu_kwh) kwh = kwh.value_or(0) + *finding.saved_gpu_kwh;
  }
  return {
      {.key = "actions.recoverable_gpu_hours",
       .label = "GPU-hours at stake",
       .unit = Unit::kGpuHours,
       .value = gpu_hours,
       .note = gpu_hours ? "Over all findings. Other jobs would fill them, so they save no energy."
                         : "The inputs do not tell the GPU-hours.",
       .prominence = Prominence::kData},
      {.key = "actions.saved_gpu_kwh",
       .label = "GPU energy to save (kWh)",
       .unit = Unit::kNumber,
       .value = kwh,
       .note = kwh ? "Over all findings." : "No finding saves energy that the inputs measure.",
       .prominence = Prominence::kData}};
}

/// The reasons are the site's own words, which may name people.
Value reason_of(const ClusterContext& context, const Exemptions::Total& total) {
  return context.names.show(Names::Kind::kJobName, total.reason);
}

void add_exemptions(const ClusterContext& context, const Exemptions& exemptions, Section& section) {
  Table table{.key = "actions.exempt",
              .title = "Exempt jobs",
              .note = "They count in the ledger, but towards no finding, digest or threshold.",
              .columns = {{"reason", "Reason"},
                          {"gpu_attempts", "Attempts", Unit::kCount},
                          {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                          {"idle_gpu_hours", "Idle", Unit::kGpuHours}},
              .prominence = Prominence::kSummary};
  std::int64_t jobs = 0;
  double gpu_s = 0;
  for (const Exemptions::Total& total : exemptions.totals()) {
    jobs += total.jobs;
    gpu_s += total.gpu_s;
    table.rows.push_back({reason_of(context, total), total.jobs, total.gpu_s / kHour,
                          total.split.observed_s() > 0 ? total.split.idle_s() / kHour : Maybe<>{}});
  }
  section.lead = fmt::format("The site exempts {}, which held {}.", counted(jobs, "GPU attempt"),
                             findings::gpu_hours_text(gpu_s));
  section.tables.push_back(std::move(table));
}

Table thresholds_table(const std::vector<Verdict>& verdicts) {
  Table table{.key = "thresholds",
              .title = "Thresholds",
              .note = "Shares are fractions; the other figures are GPU-hours.",
              .columns = {{"name", "Threshold"},
                          {"subject", "Of"},
                          {"limit", "Limit", Unit::kNumber},
                          {"value", "Value", Unit::kNumber},
                          {"outcome", "Outcome"},
                          {"text", "Verdict"}}};
  for (const Verdict& verdict : verdicts) {
    table.rows.push_back({verdict.alarm.name, Value::unless_empty(verdict.subject),
                          verdict.alarm.limit, verdict.value,
                          kOutcomes.at(static_cast<std::size_t>(verdict.outcome)), verdict.text});
  }
  return table;
}

}  // namespace

Section actions_section(const ClusterContext& context, const Join& join,
                        const std::vector<Finding>& findings,
                        const std::vector<Verdict>& verdicts) {
  Section section{.key = "actions",
                  .title = "Exemptions and thresholds",
                  .facts = totals_of(context, findings)};
  if (!context.site.exemptions.empty()) add_exemptions(context, Exemptions(context, join), section);
  if (!verdicts.empty()) section.tables.push_back(thresholds_table(verdicts));
  return section;
}

}  // namespace gputally
