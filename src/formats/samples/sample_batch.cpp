#include "formats/samples/sample_batch.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gputally {
namespace {

constexpr std::array kTexts{&SeriesLabels::node,         &SeriesLabels::gpu, &SeriesLabels::uuid,
                            &SeriesLabels::model,        &SeriesLabels::job, &SeriesLabels::pod,
                            &SeriesLabels::pod_namespace};
constexpr std::size_t kExcerptBytes = 100;

}  // namespace

void SampleCounts::reject(std::int64_t line, std::string_view reason, std::string_view record) {
  ++rejected;
  if (first_rejected.size() == kRejectedRowsKept) return;
  first_rejected.push_back({.line = line,
                            .reason = std::string(reason),
                            .excerpt = excerpt(trim(record), kExcerptBytes)});
}

std::uint32_t SampleBatch::series_of(const SeriesLabels& labels) {
  key_.assign(1, labels.is_node ? 'n' : 'g');
  if (labels.is_shared) key_ = "s";
  for (const auto text : kTexts)
    key_.append((labels.*text).substr(0, (labels.*text).find('\0'))).push_back('\0');
  return series_.intern(key_);
}

SeriesLabels SampleBatch::labels(std::uint32_t series) const {
  std::string_view key = series_[series];
  SeriesLabels labels{.is_node = key.starts_with('n'), .is_shared = key.starts_with('s')};
  key.remove_prefix(std::min<std::size_t>(1, key.size()));
  for (const auto text : kTexts) labels.*text = take_until(key, '\0');
  return labels;
}

std::uint32_t SampleBatch::metric_list_of(std::span<const Metric> metrics) {
  auto list = std::ranges::find_if(
      metric_lists_, [&](const auto& known) { return std::ranges::equal(known, metrics); });
  if (list == metric_lists_.end())
    list = metric_lists_.emplace(list, metrics.begin(), metrics.end());
  return static_cast<std::uint32_t>(list - metric_lists_.begin());
}

void SampleBatch::add_row(std::uint32_t series, std::uint32_t list,
                          std::optional<std::int64_t> time_ms, std::span<const Fixed> readings,
                          std::optional<std::int64_t> counter_mj) {
  const auto offset_if = [](bool is_present, std::size_t size) {
    return is_present ? static_cast<std::uint32_t>(size) : SampleBlock::kAbsent;
  };
  const auto continues = [&](const SampleBlock& block) {
    return block.series == series && block.metric_list == list &&
           (block.first_time != SampleBlock::kAbsent) == time_ms.has_value() &&
           (block.first_energy != SampleBlock::kAbsent) == counter_mj.has_value();
  };
  if (blocks.empty() || !continues(blocks.back())) {
    blocks.push_back({.series = series,
                      .metric_list = list,
                      .first_time = offset_if(time_ms.has_value(), times_ms.size()),
                      .first_value = static_cast<std::uint32_t>(values.size()),
                      .row_stride = static_cast<std::uint32_t>(readings.size()),
                      .first_energy = offset_if(counter_mj.has_value(), energy_mj.size())});
  }
  ++blocks.back().rows;
  values.insert(values.end(), readings.begin(), readings.end());
  if (time_ms) times_ms.push_back(*time_ms);
  if (counter_mj) energy_mj.push_back(*counter_mj);
}

void SampleBatch::clear() {
  blocks.clear();
  times_ms.clear();
  values.clear();
  energy_mj.clear();
  std::ranges::fill(counts, SampleCounts{});
  missing = {};
  has_local_times = false;
}

}  // namespace gputally
