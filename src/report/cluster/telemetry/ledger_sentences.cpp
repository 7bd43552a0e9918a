#include <algorithm>

#include <fmt/format.h>

#include "analysis/cluster/usage.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/cluster/telemetry/ledger_lines.hpp"
#include "report/cluster/telemetry/readings.hpp"
#include "report/cluster/telemetry/words.hpp"
#include "report/values.hpp"

namespace gputally::readings {
namespace {

std::string shares_of(const Ledger& ledger, Maybe<> whole_gpu_s) {
  std::vector<std::string> shares;
  const auto add = [&](Maybe<> gpu_s, const char* what) {
    shares.push_back(fmt::format("{} {}{}", readable_share(gpu_s / whole_gpu_s),
                                 shares.empty() ? "were " : "", what));
  };
  if (ledger.observed_gpu_s() > 0.0) {
    add(ledger.active_gpu_s, "active");
    add(ledger.idle_gpu_s, ledger.unallocated_gpu_s ? "allocated but idle" : "idle");
  }
  if (ledger.unallocated_gpu_s) add(ledger.unallocated_gpu_s, "unallocated");
  if (ledger.unobserved_gpu_s >= 1.0) add(ledger.unobserved_gpu_s, "unobserved");
  return in_words(shares, "and");
}

std::string largest_part_of(const ClusterContext& context, const PricedSplit& total) {
  std::vector<Line> lines = idle_lines(context, total);
  // The last is what could not be told apart.
  lines.pop_back();
  const Line& largest =
      *std::ranges::max_element(lines, {}, [](const Line& line) { return *line.gpu_s; });
  if (largest.gpu_s <= total.split.seconds(Part::kOtherIdle)) return "";
  std::string label = largest.label;
  label.front() = to_lower(label.front());
  return fmt::format(" The largest part of it, {}, is {}.",
                     readable_share(largest.gpu_s / total.split.idle_s()), label);
}

}  // namespace

std::string ledger_sentence(const ClusterContext& context, const Ledger& ledger,
                            const Breakdown& breakdown) {
  const bool is_whole = ledger.is_whole();
  const Maybe<> whole_gpu_s = is_whole ? ledger.capacity_gpu_s : ledger.allocated_gpu_s();
  if (!(whole_gpu_s > 0.0)) return "";
  const std::string which =
      is_whole ? "of capacity" : fmt::format("that {}s held", words_of(context).job);
  std::string sentence =
      fmt::format("Of the {} GPU-hours {}, {}.", readable_number(whole_gpu_s / kHour), which,
                  shares_of(ledger, whole_gpu_s));
  if (ledger.gap == Ledger::Gap::kNoHolders)
    sentence += " Nothing says which GPUs were allocated, or to whom.";
  const Maybe<> modelled_share =
      Maybe<>(breakdown.gpu_s_by_basis[static_cast<std::size_t>(Basis::kModelled)]) /
      breakdown.total.split.observed_s();
  if (modelled_share > 0.0) {
    sentence += fmt::format(
        " Active and idle time are modelled from whole-job means{}.",
        modelled_share > 0.999 ? "" : fmt::format(" for {} of it", readable_share(modelled_share)));
  }
  return sentence;
}

std::string idle_sentence(const ClusterContext& context, const Ledger& ledger,
                          const Breakdown& breakdown) {
  if (!(ledger.idle_gpu_s > 0.0)) return "";
  const PricedSplit& total = breakdown.total;
  std::string sentence =
      fmt::format("Idle time came to {} GPU-hours", readable_number(ledger.idle_gpu_s / kHour));
  if (has_prices(context.site) && total.idle_cost()) {
    sentence += ", worth " + readable_money(total.idle_cost(), context.site.currency) + ",";
  }
  if (const Maybe<> kwh = total.split.idle_j() / kJoulesPerKwh) {
    sentence += fmt::format(" and took {} kWh of GPU energy", readable_number(kwh));
  }
  if (sentence.back() == ',') sentence.pop_back();
  return sentence + '.' + largest_part_of(context, total);
}

}  // namespace gputally::readings
