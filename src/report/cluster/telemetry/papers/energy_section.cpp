#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cluster/telemetry/papers/power_split.hpp"
#include "analysis/cluster/telemetry/papers/published.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"

namespace gputally::papers {
namespace {

constexpr std::string_view kNoNodePower =
    "No server's power was metered over time. IPMI's Sys_Total_Power tells.";
constexpr std::string_view kNoPue = "The setting `pue` gives the facility's overhead.";

/// One way to draw the line around the energy that is counted.
struct Scope {
  std::string_view key;
  std::string_view label;
  Maybe<> kwh;
  std::string covers;
  std::string_view why_unknown;
};

struct Scopes {
  Scope gpu;
  Scope gpu_with_pue;
  Scope node;
  Scope facility;
};

Scopes scopes_of(const Survey& survey, Maybe<> pue) {
  const Maybe<> gpu_kwh = survey.gpus.energy_j / kJoulesPerKwh;
  const Maybe<> node_kwh = survey.servers.energy_j / kJoulesPerKwh;
  const std::string_view no_gpu_power = "No GPU's power was metered over time.";
  const std::string servers = counted(survey.servers.metered, "server");
  return {.gpu = {.key = "gpu",
                  .label = "GPU energy",
                  .kwh = gpu_kwh,
                  .covers = fmt::format("The boards of {}, and nothing else.",
                                        counted(survey.gpus.metered, "GPU")),
                  .why_unknown = no_gpu_power},
          .gpu_with_pue = {.key = "gpu_with_pue",
                           .label = "GPU energy times PUE",
                           .kwh = gpu_kwh * pue,
                           .covers = "The GPUs and their cooling. It is not the facility's whole: "
                                     "the rest of each server is missing.",
                           .why_unknown = gpu_kwh ? kNoPue : no_gpu_power},
          .node = {.key = "node",
                   .label = "Node energy",
                   .kwh = node_kwh,
                   .covers = fmt::format("All of {}, GPUs included.", servers),
                   .why_unknown = kNoNodePower},
          .facility = {.key = "facility",
                       .label = "Facility energy",
                       .kwh = node_kwh * pue,
                       .covers = fmt::format("Node energy times PUE: {}, with cooling and power "
                                             "distribution.",
                                             servers),
                       .why_unknown = node_kwh ? kNoPue : kNoNodePower}};
}

Maybe<> carbon_kg_of(const Scope& scope, const Site& site) {
  return scope.kwh * site.carbon_g_per_kwh / 1000.0;
}

void add_scopes(Section& section, const Scopes& scopes, const Site& site) {
  Table table{.key = "energy.by_scope",
              .title = "Energy and carbon",
              .note = "The rows overlap, so they must not be added. Gaps count in none.",
              .columns = {{"scope", "Scope"},
                          {"kwh", "kWh", Unit::kNumber},
                          {"carbon_kg", "Carbon (kg CO2e)", Unit::kNumber},
                          {"cost", "Cost", Unit::kMoney},
                          {"covers", "Covers"}}};
  for (const Scope& scope : {scopes.gpu, scopes.gpu_with_pue, scopes.node, scopes.facility}) {
    const Maybe<> carbon_kg = carbon_kg_of(scope, site);
    const auto add = [&](std::string_view suffix, Maybe<> value, std::string_view reason) {
      section.facts.push_back({.key = fmt::format("energy.{}_{}", scope.key, suffix),
                               .label = std::string(scope.label),
                               .unit = Unit::kNumber,
                               .value = value,
                               .note = value ? scope.covers : std::string(reason),
                               .prominence = Prominence::kData});
    };
    add("kwh", scope.kwh, scope.why_unknown);
    add("carbon_kg", carbon_kg,
        scope.kwh ? "The setting `carbon_g_per_kwh` gives the grid's intensity."
                  : scope.why_unknown);
    if (!scope.kwh) continue;
    table.rows.push_back(
        {scope.label, scope.kwh, carbon_kg, scope.kwh * site.price_per_kwh, scope.covers});
  }
  section.tables.push_back(table);
}

std::string note_of(const PowerSplit& split) {
  std::string note = fmt::format("The mean of {}, at {} W.", counted(split.servers, "server"),
                                 readable_number(split.whole_w));
  if (split.servers_left_out > 0) {
    note += fmt::format(" It leaves out {} whose GPUs were not measured over the same time.",
                        counted(split.servers_left_out, "server"));
  }
  if (!split.of(PowerPart::kGpu)) {
    return note +
           " No GPUs were measured on the same servers over the same time, so they lie "
           "within Other.";
  }
  return note + " Other holds memory, fans, network cards and whatever was not measured.";
}

void add_split(Section& section, const PowerSplit& split, bool compare) {
  constexpr std::array<std::string_view, kPowerPartCount> kLabels{"GPUs", "CPUs", "Supply losses",
                                                                  "Other"};
  Table table{.key = "energy.power_split",
              .title = "The parts of a server's power",
              .columns = {{"part", "Part"},
                          {"mean_w", "Mean (W)", Unit::kNumber},
                          {"share", "This cluster", Unit::kFraction}},
              .prominence = Prominence::kDetail};
  Chart chart{.kind = Chart::Kind::kBars,
              .title = "Where a server's power goes",
              .note = note_of(split),
              .table = table.key,
              .x = "part",
              .y = {"share"},
              .y_label = "Share of the server's power"};
  if (compare) {
    table.columns.emplace_back("acme_share", "Acme", Unit::kFraction);
    chart.y.emplace_back("acme_share");
  }
  for (std::size_t i = 0; i < kPowerPartCount && split.servers > 0; ++i) {
    table.rows.push_back({kLabels[i], split.parts_w[i], split.parts_w[i] / split.whole_w});
    if (compare) table.rows.back().emplace_back(kAcmePowerShares[i]);
  }
  if (split.of(PowerPart::kOther) < split.whole_w) section.charts.push_back(chart);
  section.tables.push_back(table);
  section.facts.push_back({.key = "energy.power_split_servers",
                           .label = "Servers in the split",
                           .unit = Unit::kCount,
                           .value = split.servers,
                           .prominence = Prominence::kData});
}

std::string lead_of(const Survey& survey, const Scopes& scopes, const PowerSplit& split,
                    const Site& site) {
  const Scope& metered = scopes.node.kwh ? scopes.node : scopes.gpu;
  const Scope& widest = scopes.facility.kwh ? scopes.facility : metered;
  if (!widest.kwh) return "The samples do not tell how much energy was used.";
  std::vector<std::string> clauses;
  if (scopes.gpu.kwh) {
    clauses.push_back(fmt::format("{} used {} kWh of GPU energy",
                                  counted(survey.gpus.metered, "GPU"),
                                  readable_number(scopes.gpu.kwh)));
  }
  if (scopes.node.kwh) {
    clauses.push_back(fmt::format("{} used {} kWh of node energy",
                                  counted(survey.servers.metered, "server"),
                                  readable_number(scopes.node.kwh)));
  }
  std::string lead = fmt::to_string(fmt::join(clauses, "; "));
  if (scopes.facility.kwh)
    lead += fmt::format(", or {} kWh of facility energy", readable_number(scopes.facility.kwh));
  if (const Maybe<> carbon_kg = carbon_kg_of(widest, site)) {
    lead += fmt::format(", which stands for {} kg of CO2e", readable_number(carbon_kg));
  }
  if (!scopes.node.kwh) return lead + ". That leaves out the rest of each server, and cooling.";
  if (const Maybe<> share = split.of(PowerPart::kGpu) / split.whole_w) {
    return lead + fmt::format(". GPUs drew {} of their servers' power.", readable_share(share));
  }
  return lead + (scopes.gpu.kwh ? ". Their logs cover different nodes or times." : ".");
}

}  // namespace

Section energy_section(const ClusterContext& context, const Survey& survey, bool compare) {
  const Scopes scopes = scopes_of(survey, context.site.pue);
  const PowerSplit split = split_power(*context.telemetry);
  Section section{.key = "energy", .title = "Power, heat and carbon"};
  add_scopes(section, scopes, context.site);
  add_pooled(section, context, survey, Metric::kPower, compare);
  add_pooled(section, context, survey, Metric::kNodePower, compare);
  add_split(section, split, compare);
  add_pooled(section, context, survey, Metric::kGpuTemperature, compare);
  add_pooled(section, context, survey, Metric::kMemoryTemperature, compare);

  const bool has_energy = scopes.gpu.kwh || scopes.node.kwh;
  if (has_energy || !section.charts.empty())
    section.lead = lead_of(survey, scopes, split, context.site);
  if (has_energy && !scopes.facility.kwh) {
    section.unanswered.push_back(
        fmt::format("Facility energy is unknown. {}", scopes.facility.why_unknown));
  }
  return section;
}

}  // namespace gputally::papers
