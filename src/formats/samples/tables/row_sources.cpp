#include "formats/samples/tables/row_sources.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "formats/samples/tables/device_name.hpp"
#include "formats/samples/tables/words.hpp"
#include "formats/samples/texts/exporter_labels.hpp"

namespace gputally {
namespace {

using enum Role;

constexpr std::size_t kMostSourcesKept = 16'384;

std::string_view first_given(std::initializer_list<std::string_view> texts) {
  const auto* given = std::ranges::find_if_not(texts, &std::string_view::empty);
  return given == texts.end() ? std::string_view{} : *given;
}

/// Loggers write 0 or -1 while a GPU has no job.
std::string_view job_in(std::string_view cell) {
  const std::string_view id = without_zero_fraction(cell);
  return id == "0" || id == "-1" || id == "-1.0" ? std::string_view{} : id;
}

bool is_exporters_pod(std::string_view pod, std::string_view node) {
  ExporterLabels labels;
  labels.set("pod", pod);
  labels.set("hostname", node);
  return !pod.empty() && labels.series().pod.empty();
}

SeriesLabels node_of(const SeriesLabels& labels) { return {.node = labels.node, .is_node = true}; }

RowSource::Run run_of(const char* text, const std::int32_t* offsets, std::size_t first,
                      std::size_t after) {
  RowSource::Run run{.first_column = static_cast<std::uint32_t>(first),
                     .column_after = static_cast<std::uint32_t>(after),
                     .bytes = offsets[after] - offsets[first] - 1};
  const auto bytes = static_cast<std::size_t>(run.bytes);
  run.last_mask = (std::uint64_t{1} << (8 * (bytes % words::kBytes))) - 1;
  for (std::size_t at = 0; at <= bytes; at += words::kBytes)
    run.words.push_back(words::load(text + offsets[first] + 1 + at));
  return run;
}

bool matches(const RowSource::Run& run, const char* text, const std::int32_t* offsets) {
  const std::int32_t begin = offsets[run.first_column] + 1;
  if (offsets[run.column_after] - begin != run.bytes) return false;
  text += begin;
  const std::uint64_t* word = run.words.data();
  for (const std::uint64_t* const last = &run.words.back(); word != last; text += words::kBytes) {
    if (words::load(text) != *word++) return false;
  }
  return ((words::load(text) ^ *word) & run.last_mask) == 0;
}

bool matches(const RowSource& source, const char* text, const std::int32_t* offsets) {
  // NOLINTNEXTLINE(readability-use-anyofallof): that is unrolled for far longer lists
  for (const RowSource::Run& run : source.runs) {
    if (!matches(run, text, offsets)) return false;
  }
  return true;
}

}  // namespace

RowSources::RowSources(const SampleTableSpec& spec) : spec_(spec) {
  for (const RoleInfo& info : all_roles().first(kLabelCount)) {
    if (const auto column = spec.columns[info.role]) label_columns_.push_back(*column);
  }
  std::ranges::sort(label_columns_);
  for (const std::size_t column : label_columns_) {
    if (label_runs_.empty() || label_runs_.back().second < column)
      label_runs_.emplace_back(column, column);
    label_runs_.back().second = column + 1;
  }
  forget();
}

void RowSources::forget_if_many() {
  if (sources_.size() > kMostSourcesKept) forget();
}

void RowSources::forget() {
  sources_.assign(1, {});
  keys_.clear();
  devices_.clear();
  last_ = 0;
}

std::uint32_t RowSources::find(const Row& row, std::uint32_t position, SampleBatch& batch) {
  key_.clear();
  for (const std::size_t column : label_columns_) key_.append(row[column]).push_back('\n');
  return find_key(row, position, batch);
}

/// GPUs take turns, so a row need seldom be looked up.
void RowSources::find_quickly(const CellList& first_cells, const RowPlace* places,
                              std::uint32_t* found, SampleBatch& batch) {
  const auto [text, first_offsets, stride, count] = first_cells;
  std::uint32_t last = last_;
  const std::int32_t* offsets = first_offsets;
  for (std::size_t row = 0; row < count; ++row, offsets += stride) {
    const std::uint32_t position = places == nullptr ? 0 : places[row].position;
    std::uint32_t next = sources_[last].next;
    if (sources_[next].position != position || !matches(sources_[next], text.begin(), offsets))
        [[unlikely]] {
      next = find_after_surprise(text, offsets, position, batch);
      sources_[last].next = next;
    }
    found[row] = last = next;
  }
  last_ = last;
}

std::uint32_t RowSources::find_after_surprise(std::string_view text, const std::int32_t* offsets,
                                              std::uint32_t position, SampleBatch& batch) {
  key_.clear();
  for (const auto& [first, after] : label_runs_) {
    key_.append(text.data() + offsets[first] + 1, text.data() + offsets[after]);
    key_.push_back('\n');
  }
  const std::uint32_t found = find_key(Row(text, offsets), position, batch);
  RowSource& source = sources_[found];
  source.position = position;
  if (source.runs.empty()) {
    for (const auto& [first, after] : label_runs_)
      source.runs.push_back(run_of(text.begin(), offsets, first, after));
  }
  return found;
}

std::uint32_t RowSources::find_key(const Row& row, std::uint32_t position, SampleBatch& batch) {
  key_.push_back(static_cast<char>(position));
  const Symbol symbol = keys_.intern(key_);
  if (symbol == sources_.size()) sources_.push_back(describe(row, position, batch));
  return symbol;
}

RowSource RowSources::describe(const Row& row, std::uint32_t position, SampleBatch& batch) {
  const auto label = [&](Role role) {
    const auto column = spec_.columns[role];
    return column && !is_sentinel(row[*column]) ? row[*column] : std::string_view{};
  };
  RowSource source{.is_slice = !label(kSlice).empty()};
  auto measure = measure_of_row(label(kMetric), spec_.options);
  if (measure && !label(kUnit).empty()) measure = measure->in(label(kUnit));
  if (measure) source.value.emplace(*measure, spec_.stamps.conventions.decimal_mark);

  const DeviceName device(label(kGpu));
  const bool names_node_alone =
      measure && measure->is_of_node() && device.gpu == label(kGpu) && !parse_digits(device.gpu);
  const std::string index = spec_.ticks.gpus > 1 ? std::to_string(position) : "";
  SeriesLabels labels{.node = first_given({label(kNode), device.node,
                                           names_node_alone ? label(kGpu) : "", spec_.node}),
                      .gpu = first_given({device.gpu, index}),
                      .uuid = first_given({label(kUuid), device.uuid}),
                      .model = label(kModel),
                      .job = first_given({job_in(label(kJob)), spec_.job}),
                      .pod = label(kPod),
                      .pod_namespace = label(kNamespace)};
  if (is_exporters_pod(labels.pod, labels.node)) labels.pod = labels.pod_namespace = {};
  // The card's power is not that of whoever holds one slice.
  labels.is_shared = source.is_slice && !(labels.job.empty() && labels.pod.empty());
  if (labels.is_shared) labels.job = labels.pod = labels.pod_namespace = {};
  add_blocks(source, labels, batch);
  // Where each GPU's row repeats its node's readings, the order of the node's rows matters.
  source.device = devices_.intern(
      spec_.columns.has_node_readings()
          ? std::string(labels.node)
          : fmt::format("{}\n{}", labels.node, first_given({labels.gpu, labels.uuid})));
  return source;
}

void RowSources::add_blocks(RowSource& source, const SeriesLabels& labels,
                            SampleBatch& batch) const {
  const auto add = [&](const SeriesLabels& owner, std::span<const Metric> metrics,
                       std::size_t first_value, bool has_counter) {
    source.blocks.push_back({.series = batch.series_of(owner),
                             .metric_list = batch.metric_list_of(metrics),
                             .first_time = spec_.has_times() ? 0 : SampleBlock::kAbsent,
                             .first_value = static_cast<std::uint32_t>(first_value),
                             .first_energy = has_counter ? 0 : SampleBlock::kAbsent,
                             .skips_empty_rows = spec_.columns.has_column_per_gpu()});
  };
  if (source.value) {
    const Measure& measure = source.value->measure();
    const auto metrics = measure.metric ? std::vector{*measure.metric} : std::vector<Metric>{};
    add(measure.is_of_node() ? node_of(labels) : labels, metrics, 0, !measure.metric);
    return;
  }
  const std::vector<ReadingColumn>& readings = spec_.columns.readings();
  const bool has_counter = spec_.columns.counter().has_value();
  if (has_counter && (readings.empty() || readings.front().measure.is_of_node()))
    add(labels, {}, 0, true);
  std::vector<Metric> metrics;
  for (std::size_t first = 0; first < readings.size(); first += metrics.size()) {
    const bool is_node = readings[first].measure.is_of_node();
    metrics.clear();
    for (const ReadingColumn& reading : std::span(readings).subspan(first)) {
      if (reading.gpu != readings[first].gpu || reading.measure.is_of_node() != is_node) break;
      metrics.push_back(reading.measure.metric.value_or(Metric{}));
    }
    SeriesLabels owner = labels;
    owner.gpu = first_given({readings[first].gpu, labels.gpu});
    add(is_node ? node_of(labels) : owner, metrics, first, has_counter && !is_node);
  }
}

}  // namespace gputally
