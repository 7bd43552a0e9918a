#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/predict/predict_parts.hpp"
#include "report/predict/wording.hpp"
#include "report/values.hpp"

namespace gputally::predict {
namespace {

Table networks_table(const PredictResults& results) {
  using enum Quantity;
  Table table{.key = "summary.networks",
              .title = "Predicted",
              .note = "--json gives every interval and class.",
              .columns = {{"number", "#", Unit::kCount},
                          {"name", "Network"},
                          {"batch_size", "Batch", Unit::kCount},
                          {"verdict", "Fits"},
                          {"memory_mib", "Memory", Unit::kMebibytes},
                          {"memory_high_mib", "At most", Unit::kMebibytes},
                          {"smact", "SMACT", Unit::kFraction},
                          {"smocc", "SMOCC", Unit::kFraction},
                          {"drama", "DRAMA", Unit::kFraction},
                          {"step_s", "Step", Unit::kTiming},
                          {"largest_safe_batch", "Safe batch", Unit::kCount},
                          {"smallest_gpu", "Smallest GPU"},
                          {"sbatch", "Its request"}},
              .prominence = Prominence::kSummary,
              .is_shown_whole = true};
  // The terminal leaves out the request, and what was not searched for.
  const std::size_t unshown = results.entries.size() > kMostAdvised ? 3 : 1;
  for (std::size_t i = 0; i < table.columns.size() - unshown; ++i)
    table.summary_columns.push_back(table.columns[i].key);
  for (const PredictEntry& entry : results.entries) {
    std::vector<Value> row{table.rows.size() + 1, entry.run.network.name};
    if (entry.job) {
      const Trial& trial = entry.job->trial;
      row.insert(row.end(), {trial.setup.batch_size, word_for(trial.verdict()),
                             trial.memory().value, trial.memory().high});
      for (const Quantity quantity : {kSmact, kSmocc, kDrama, kStepTime})
        row.emplace_back(trial.prediction[quantity].value);
    }
    if (entry.alternatives) row.emplace_back(entry.alternatives->largest_safe_batch);
    if (const Placement* smallest = entry.smallest())
      row.insert(row.end(), {smallest->offer.gpu.name, smallest->sbatch_line()});
    row.resize(table.columns.size());
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table sources_table(const PredictResults& results) {
  std::map<std::tuple<Quantity, std::string, std::string>, std::int64_t> networks;
  for (const PredictEntry& entry : results.entries) {
    if (!entry.job) continue;
    for (const Quantity quantity : kQuantities) {
      const Figure& figure = entry.job->trial.prediction[quantity];
      ++networks[{quantity, readable_calibration(figure), figure.source}];
    }
  }
  Table table{.key = "summary.sources",
              .title = "What the figures rest on",
              .note = "A coverage is the share of held-out measurements that such intervals held.",
              .columns = {{"figure", "Figure"},
                          {"calibration", "Calibration"},
                          {"source", "Source"},
                          {"networks", "Networks", Unit::kCount}},
              .prominence = Prominence::kSummary,
              .is_shown_whole = true};
  for (const auto& [kind, count] : networks) {
    const auto& [quantity, calibration, source] = kind;
    table.rows.push_back({capitalised(label_of(quantity)), calibration, source, count});
  }
  return table;
}

std::string verdicts_sentence(const PredictResults& results) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count_if(results.entries, [&](const PredictEntry& entry) {
      return entry.job && entry.job->trial.verdict() == verdict;
    });
  };
  std::vector<std::string> clauses;
  const auto add = [&](std::int64_t networks, const char* one, const char* several) {
    if (networks > 0)
      clauses.push_back(
          fmt::format("{} {}", with_thousands(networks), networks == 1 ? one : several));
  };
  add(count(Verdict::kFits), "fits", "fit");
  add(count(Verdict::kMayFit), "may fit", "may fit");
  add(count(Verdict::kDoesNotFit), "does not fit", "do not fit");
  add(std::ranges::count(results.entries, false,
                         [](const auto& each) { return each.job.has_value(); }),
      "could not be read", "could not be read");
  return fmt::format("Of {}, {}.", counted(std::ssize(results.entries), "network"),
                     in_words(clauses, "and"));
}

std::string_view grade_of(SharingRisk risk) {
  constexpr auto kGrades = std::to_array<std::string_view>({"low", "medium", "high", "no-room"});
  return kGrades.at(static_cast<std::size_t>(risk));
}

std::string sharing_sentence(const Sharing& sharing, const Hardware& gpu) {
  const std::string room =
      fmt::format("together they need up to {} of its {}, with {} to spare included",
                  readable_memory(sharing.memory_mib), readable_memory(gpu.memory_mib),
                  readable_memory(Sharing::kSpareMib));
  if (sharing.risk == SharingRisk::kNoRoom)
    return fmt::format("They cannot safely share one {}: {}.", gpu.name, room);
  return fmt::format(
      "They can share one {}, at a {} risk of slowing each other down: {}, and their SMACT adds up "
      "to {}.",
      gpu.name, grade_of(sharing.risk), room, readable_share(sharing.smact));
}

Table pairs_table(const PredictResults& results) {
  Table table{.key = "sharing.pairs",
              .title = "Two at a time",
              .note = "Networks go by their numbers in the table of predictions.",
              .columns = {{"first", "Network", Unit::kCount},
                          {"second", "With", Unit::kCount},
                          {"risk", "Risk"},
                          {"memory_mib", "Memory", Unit::kMebibytes},
                          {"smact", "SMACT", Unit::kFraction}},
              .prominence = results.entries.size() > 2 ? Prominence::kPage : Prominence::kData};
  const auto& entries = results.entries;
  for (std::size_t first = 0; first < entries.size(); ++first) {
    for (std::size_t second = first + 1; second < entries.size(); ++second) {
      const Sharing pair =
          sharing_of(std::array{&entries[first].job->trial, &entries[second].job->trial});
      table.rows.push_back(
          {first + 1, second + 1, grade_of(pair.risk), pair.memory_mib, pair.smact});
    }
  }
  return table;
}

}  // namespace

Section networks_section(const PredictResults& results) {
  return {.key = "networks",
          .title = "Networks",
          .lead = verdicts_sentence(results),
          .tables = {networks_table(results), sources_table(results)}};
}

std::optional<Section> sharing_section(const PredictResults& results) {
  if (results.entries.size() > kMostCompared) return std::nullopt;
  std::vector<const Trial*> jobs;
  for (const PredictEntry& entry : results.entries) {
    if (!entry.job || entry.job->trial.setup.gpus > 1) return std::nullopt;
    jobs.push_back(&entry.job->trial);
  }
  const Sharing all = sharing_of(jobs);
  const auto sum = [](const char* key, const char* label, double value, double crowded) {
    return Fact{.key = key,
                .label = label,
                .unit = Unit::kFraction,
                .value = value,
                .note = "Crowded from " + readable_share(crowded)};
  };
  return Section{
      .key = "sharing",
      .title = "Sharing a GPU",
      .lead = sharing_sentence(all, jobs.front()->setup.gpu),
      .facts = {{.key = "sharing.risk",
                 .label = "Risk",
                 .value = grade_of(all.risk),
                 .note = "An uncalibrated rule, which CARMA's thresholds start from"},
                {.key = "sharing.memory_mib",
                 .label = "Memory",
                 .unit = Unit::kMebibytes,
                 .value = all.memory_mib,
                 .note = "The tops of the intervals, and the spare"},
                sum("sharing.smact", "SMACT, summed", all.smact, Sharing::kCrowdedSmact),
                sum("sharing.smocc", "SMOCC, summed", all.smocc, Sharing::kCrowdedSmocc),
                sum("sharing.drama", "DRAMA, summed", all.drama, Sharing::kCrowdedDrama)},
      .tables = {pairs_table(results)},
      .unanswered = {"By how much jobs that share a GPU slow down: no data supports a figure. "
                     "`gputally watch` shows how crowded the GPU is once they run."}};
}

}  // namespace gputally::predict
