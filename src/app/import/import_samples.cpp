#include "app/import/import_samples.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "app/common/time_flag.hpp"
#include "app/report/prometheus_input.hpp"
#include "base/text.hpp"
#include "client/prometheus.hpp"
#include "history/keep_jobs.hpp"
#include "report/cluster/input_summaries.hpp"

namespace gputally {
namespace {

/// Samples can reach a server late, and those that come twice are skipped.
constexpr double kPulledAgainSeconds = kHour;

}  // namespace

SampleInput prometheus_to_import(store::Database& database, const ClusterRequest& request,
                                 const Settings& settings, const JobTable& jobs) {
  const auto time_of = [&](const char* flag, const std::string& text) {
    return parse_time_flag(flag, text, Clock::kUnix, reading_of(request, settings));
  };
  const Maybe<> pulled_until_s =
      database
          .query("SELECT max(last_s) FROM inputs WHERE holds_samples AND path = ?",
                 {shown_url(request.prometheus_url)})[0][0]
          .number();
  JobFilter period;
  period.since_s = time_of("--since", request.since).or_else(pulled_until_s - kPulledAgainSeconds);
  period.until_s = time_of("--until", request.until);
  if (period.since_s && !period.until_s) period.until_s = time_of("--until", "now");
  return prometheus_input(request.prometheus_url, settings, jobs, period);
}

KeptSamples keep_samples(store::Database& database, const std::vector<SampleInput>& inputs,
                         const ClusterRequest& request, const Settings& settings) {
  if (inputs.empty()) return {};
  KeptSamples kept{.read = history::recent_placements(database)};
  const ReadOptions reading = reading_of(request, settings);
  kept.counts = history::import_usage(
      database, inputs,
      {.reading = reading, .site = settings.site, .ingest = {.threads = request.threads}},
      kept.read);
  if (kept.counts.samples_added == 0) return kept;
  JobTable listed{.inputs = kept.read.inputs, .notices = kept.read.notices};
  // Each report compares its own settings with the store's.
  std::erase_if(listed.notices,
                [](const Notice& notice) { return notice.id == history::kThresholdsNotice; });
  history::keep_sample_inputs(database, listed, kept.counts.period);
  return kept;
}

void tell_of_samples(const KeptSamples& kept, Document& document) {
  const history::UsageImport& counts = kept.counts;
  std::vector<Fact>& facts = document.sections.front().facts;
  facts.push_back({.key = "import.samples_added",
                   .label = "Samples added",
                   .unit = Unit::kCount,
                   .value = counts.samples_added});
  facts.push_back({.key = "import.samples_skipped",
                   .label = "Samples covered already",
                   .unit = Unit::kCount,
                   .value = counts.samples_skipped});
  if (kept.read.inputs.empty()) return;

  if (document.inputs.empty()) document.answer.clear();
  document.answer.push_back(fmt::format("Summed up {}, and skipped {} that the store had covered.",
                                        counted(counts.samples_added, "new sample"),
                                        with_thousands(counts.samples_skipped)));
  document.simulated |= kept.read.simulated;
  for (Notice notice : kept.read.notices) {
    const auto is_alike = [&](const Notice& told) { return told.text == notice.text; };
    if (!notice.input && std::ranges::any_of(document.notices, is_alike)) continue;
    if (notice.input) *notice.input += document.inputs.size();
    document.notices.push_back(std::move(notice));
  }
  for (auto& input : summarise_inputs(kept.read, Names()))
    document.inputs.push_back(std::move(input));
}

}  // namespace gputally
