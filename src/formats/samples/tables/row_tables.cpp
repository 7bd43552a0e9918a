#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/cells/date_time.hpp"
#include "formats/samples/tables/find_table.hpp"
#include "formats/samples/tables/range_count.hpp"
#include "formats/samples/tables/row_samples.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/conventions.hpp"
#include "formats/table/quoted_lines.hpp"

namespace gputally {
namespace {

using enum Role;
using enum Notice::Level;

constexpr std::string_view kSuperCloudFormat = "supercloud-series";

std::string format_of(const SampleTableSpec& spec) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(spec.shape.header.names, name, folded) > 0;
  };
  if (has_nvidia_smi_names(spec.shape.header)) return "nvidia-smi";
  if (has("gpuindex") && has("utilizationgpupct")) return std::string(kSuperCloudFormat);
  if (has("systotalpower")) return "acme-ipmi";
  if (has("machineid") && has("gpu0util")) return "philly-gpu-util";
  return spec.columns.is_long() ? "long-samples" : "samples";
}

/// SuperCloud's series of one job are in files such as `45471558590649-r9192091-n851693.csv`.
void take_labels_from_name(const std::string& path, SampleTableSpec& spec) {
  const std::string name = std::filesystem::path(path).filename().string();
  std::string_view node = std::string_view(name).substr(0, name.find('.'));
  const std::string_view job = take_until(node, '-');
  if (!parse_digits(job) || !matches_glob("r[0-9]*-n[0-9]*", node)) return;
  spec.job = job;
  spec.node = node;
}

void settle_times(Input& input, const FirstRows& first, std::string_view above,
                  SampleTableSpec& spec) {
  const SampleColumns& columns = spec.columns;
  std::vector<std::size_t> time_columns;
  std::vector<std::size_t> number_columns;
  for (std::size_t column = 0; column < spec.shape.width(); ++column) {
    if (columns[kTime] == column || columns[kDate] == column) time_columns.push_back(column);
    if (columns.holds_readings(column)) number_columns.push_back(column);
  }
  spec.stamps.conventions =
      settle_conventions(input, spec.shape, spec.options, time_columns, number_columns);
  if (const auto time = columns[kTime]) {
    spec.stamps.fit_to(first.cells_of(*time), columns.time_unit_s());
    return;
  }
  // A single date is only a title.
  const auto dates_above = std::ranges::count_if(split(above, '\n'), is_date_line);
  spec.has_date_lines = dates_above + std::ssize(first.date_lines) >= 2;
  DateOrder& order = spec.stamps.conventions.date_order;
  for (const std::string& line : first.date_lines) {
    if (order == DateOrder::kUnknown) order = date_order_shown_by(line);
  }
}

bool has_unnamed_gpus(const SampleColumns& columns) {
  const auto is_of_gpu = [](const ReadingColumn& reading) {
    return reading.measure.metric && !is_of_node(*reading.measure.metric);
  };
  return !columns.names_gpus() && !columns[kJob] && !columns[kPod] &&
         std::ranges::any_of(columns.readings(), is_of_gpu);
}

bool seems_fraction(const ReadingColumn& reading, const SampleTableSpec& spec,
                    const FirstRows& first) {
  const Measure& measure = reading.measure;
  if (!measure.in("%") || measure.factor != 1) return false;
  const ReadingParser parser(measure, spec.stamps.conventions.decimal_mark);
  bool has_fraction = false;
  for (const std::string_view cell : first.cells_of(reading.column)) {
    const Maybe<> value = parser.value(cell);
    if (value > 1.0 || cell.ends_with('%')) return false;
    has_fraction |= value > 0.0 && value < 1.0;
  }
  return has_fraction;
}

void warn_of_impossible_columns(const SampleTableSpec& spec, const FirstRows& first,
                                std::vector<Notice>& notices) {
  const SampleColumns& columns = spec.columns;
  const DecimalMark mark = spec.stamps.conventions.decimal_mark;
  std::map<std::string_view, RangeCount> counts;
  for (const FirstRows::Entry& row : first.rows) {
    for (const ReadingColumn& reading : columns.readings()) {
      counts[spec.shape.header.names[reading.column]].add(reading.measure,
                                                          row.cells[reading.column], mark);
    }
    if (!columns.is_long()) continue;
    const std::string& name = row.cells[*columns[kMetric]];
    auto measure = measure_of_row(name, spec.options);
    if (const auto unit = columns[kUnit]; measure && unit && !is_sentinel(row.cells[*unit]))
      measure = measure->in(row.cells[*unit]);
    if (measure) counts[name].add(*measure, row.cells[*columns[kValue]], mark);
  }
  for (const auto& [name, count] : counts) {
    const auto warning = count.warning(
        name, fmt::format("If they are in another unit, say so in the settings: under "
                          "[sample_columns], {} = {{ column = \"{}\", unit = \"...\" }}.",
                          info_of(count.metric).key, excerpt(name)));
    if (warning) notices.push_back(*warning);
  }
}

void add_notices(const SampleTableSpec& spec, const FirstRows& first,
                 std::vector<Notice>& notices) {
  if (spec.ticks.gpus > 1) {
    notices.push_back(
        {.id = "gpus-told-by-position",
         .level = kWarning,
         .text = fmt::format("No column names the GPU, and the rows come {0} at a time, so they "
                             "were taken for GPUs 0 to {1} in turn.",
                             spec.ticks.gpus, spec.ticks.gpus - 1),
         .remedy = "Log the GPU's index too: with nvidia-smi, add index to --query-gpu."});
  }
  for (const ReadingColumn& reading : spec.columns.readings()) {
    if (!seems_fraction(reading, spec, first)) continue;
    const MetricInfo& info = info_of(reading.measure.metric.value_or(Metric{}));
    notices.push_back(
        {.id = "percent-may-be-fraction",
         .level = kWarning,
         .text = fmt::format("{} was read in percent, but the first rows have none above 1.",
                             info.label),
         .remedy = fmt::format("If 1 means 100%, say so in the settings: under [sample_columns], "
                               "{} = {{ column = \"...\", unit = \"ratio\" }}.",
                               info.key)});
    break;
  }
  warn_of_impossible_columns(spec, first, notices);
  if (const auto slice = spec.columns[kSlice]; slice && !first.cells_of(*slice).empty()) {
    notices.push_back(
        {.id = "mig-slices-in-table",
         .text =
             "The activity and memory of MIG slices count as missing; a card's power counts once.",
         .remedy =
             "Give Prometheus's reply or the exporter's scrapes, whose slices are added up."});
  }
  const auto metric = spec.columns[kMetric];
  std::set<std::string> unknown;
  for (const std::string_view name :
       metric ? first.cells_of(*metric) : std::vector<std::string_view>{}) {
    if (!measure_of_row(name, spec.options)) unknown.insert(excerpt(name));
  }
  if (unknown.empty()) return;
  notices.push_back({.id = "unknown-metrics",
                     .text = "Rows of metrics that gputally does not know were passed over.",
                     .remedy =
                         "If one is a known metric under another name, map it in the "
                         "settings: under [sample_columns], a line such as power_w = \"draw\".",
                     .example = excerpt(fmt::to_string(fmt::join(unknown, ", ")), 200)});
}

std::vector<ColumnUse> column_uses(const SampleTableSpec& spec) {
  std::vector<ColumnUse> uses;
  for (std::size_t column = 0; column < spec.shape.width(); ++column) {
    std::string meaning =
        spec.columns[kTime] == column ? spec.stamps.description() : spec.columns.meaning_of(column);
    if (meaning.empty()) continue;
    uses.push_back(
        {.column = to_clean_utf8(spec.shape.header.names[column]), .meaning = std::move(meaning)});
  }
  return uses;
}

/// What the reading of chunks keeps between calls.
struct OpenTable {
  std::shared_ptr<const SampleTableSpec> spec;
  Input input;
  std::optional<RowPlacer> placer;
  bool ends_at_cut = false;

  bool read_chunk(std::size_t bytes, Chunk& chunk) {
    if (!read_table_chunk(input, spec->shape, bytes, chunk)) {
      if (ends_at_cut && placer && placer->is_in_repeated_hour()) throw BadCut();
      return false;
    }
    if (ends_at_cut && spec->shape.header.dialect.has_quotes && input.peek(1).empty() &&
        ends_in_quoted_cell(chunk.text())) {
      throw BadCut();
    }
    if (placer) chunk.context = placer->place(chunk);
    return true;
  }

  /// Where a chunk would end. The probe may begin in a quoted cell, which reading then shows.
  [[nodiscard]] std::optional<SampleCut> find_cut(std::span<const PlainText> texts,
                                                  double share) const {
    constexpr std::size_t kProbeBytes = 1024;
    const PlainText& text = texts.front();
    const std::uint64_t begin =
        text.line_after(text.offset_at(share, spec->shape.header.bytes_before));
    OpenTable probe{.spec = spec, .input = text.open(begin, text.bytes())};
    if (placer) probe.placer.emplace(*spec, "");
    Chunk chunk;
    probe.read_chunk(kProbeBytes, chunk);
    const std::uint64_t cut = begin + chunk.text().size();
    if (cut == text.bytes() || (probe.placer && probe.placer->is_in_repeated_hour()))
      return std::nullopt;
    return SampleCut{.offsets = {cut}};
  }

  void confine(std::span<const PlainText> texts, const SampleRange& range, const OnRead& on_read) {
    const PlainText& text = texts.front();
    input = text.open(range.begin ? range.begin->offsets.front() : spec->shape.header.bytes_before,
                      range.end ? range.end->offsets.front() : text.bytes(), on_read);
    ends_at_cut = range.end.has_value();
  }
};

}  // namespace

SampleReader open_row_table(SampleSource source, const ReadOptions& options, ParsePath path) {
  Input& input = source.input;
  auto found = find_sample_table(input, options);
  if (!found) throw WrongKindOfInput("this is not a table of samples", "");
  const std::string above(input.peek(found->shape.header.bytes_before));
  input.skip(above.size());

  const auto spec =
      std::make_shared<SampleTableSpec>(SampleTableSpec{.shape = std::move(found->shape),
                                                        .columns = std::move(found->columns),
                                                        .options = options,
                                                        .node = options.node});
  settle_times(input, found->first, above, *spec);
  if (has_unnamed_gpus(spec->columns)) spec->ticks = find_ticks(*spec, found->first);
  if (const std::size_t last = spec->shape.width() - 1; !spec->columns.meaning_of(last).empty())
    spec->torn_end = TornEnd(found->first, last, spec->columns.holds_readings(last));
  const std::string format = format_of(*spec);
  if (format == kSuperCloudFormat) take_labels_from_name(source.path, *spec);
  add_notices(*spec, found->first, found->notices);

  const auto table =
      std::make_shared<OpenTable>(OpenTable{.spec = spec, .input = std::move(input)});
  if (RowPlacer::is_needed(*spec)) table->placer.emplace(*spec, above);
  SampleReader reader{
      .files = {{.format = format,
                 .columns = column_uses(*spec),
                 .notices = std::move(found->notices),
                 .lines_before = spec->shape.header.lines_before}},
      .clock = spec->stamps.clock,
      .read_chunk = [table](std::size_t bytes,
                            Chunk& chunk) { return table->read_chunk(bytes, chunk); },
      .make_parser = [spec, path]() -> ParseSamples {
        return [spec, parser = std::make_shared<RowSamples>(*spec, path)](
                   const Chunk& chunk, SampleBatch& batch) { parser->parse(chunk, batch); };
      }};
  if (spec->has_times() && !RowPlacer::needs_all_rows(*spec)) {
    reader.find_cut = std::bind_front(&OpenTable::find_cut, table);
    reader.confine = std::bind_front(&OpenTable::confine, table);
  }
  return reader;
}

const SampleFormat kRowTables{
    .recognise =
        [](SampleSource& source, const ReadOptions& options) {
          return find_sample_table(source.input, options).has_value();
        },
    .open =
        [](std::vector<SampleSource> sources, const ReadOptions& options) {
          return open_row_table(std::move(sources.front()), options, ParsePath::kTuned);
        }};

}  // namespace gputally
