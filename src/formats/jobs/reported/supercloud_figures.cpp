#include "formats/jobs/reported/supercloud_figures.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "formats/cells/number.hpp"
#include "formats/jobs/reported/figures.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/conventions.hpp"

namespace gputally {
namespace {

struct Figure {
  std::string_view column;
  Maybe<float> ReportedUse::* member;
  Metric metric;
  std::string_view meaning;
  double factor = 1;
};

using enum Metric;
using Use = ReportedUse;

// The file's `avgsmutilization_pct` disagrees with these, and its energy with watts × time.
// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them
constexpr auto kFigures = std::to_array<Figure>({
    {"smutilization_pct_avg", &Use::util_mean_pct, kGpuUtil, "mean utilisation"},
    {"smutilization_pct_max", &Use::util_max_pct, kGpuUtil, "peak utilisation"},
    {"memoryutilization_pct_avg", &Use::memory_util_mean_pct, kMemoryUtil, "mean bandwidth use"},
    {"memoryutilization_pct_max", &Use::memory_util_max_pct, kMemoryUtil, "peak bandwidth use"},
    {"maxgpumemoryused_bytes", &Use::memory_used_max_mib, kMemoryUsed, "peak memory",
     1 / kBytesInMib},
    {"powerusage_watts_avg", &Use::power_mean_w, kPower, "mean power"},
    {"powerusage_watts_max", &Use::power_max_w, kPower, "peak power"},
    {"pcierxbandwidth_megabytes_avg", &Use::pcie_rx_mean_mb_s, kPcieRx, "mean PCIe received"},
    {"pcierxbandwidth_megabytes_max", &Use::pcie_rx_max_mb_s, kPcieRx, "peak PCIe received"},
    {"pcietxbandwidth_megabytes_avg", &Use::pcie_tx_mean_mb_s, kPcieTx, "mean PCIe sent"},
    {"pcietxbandwidth_megabytes_max", &Use::pcie_tx_max_mb_s, kPcieTx, "peak PCIe sent"},
});
// NOLINTEND(modernize-use-designated-initializers)

constexpr std::string_view kJob = "id_job";
constexpr std::string_view kNode = "Node";
constexpr std::string_view kGpu = "gpu_id";
constexpr std::string_view kSeconds = "totalexecutiontime_sec";

bool is_known_column(std::string_view name) {
  static const std::vector<std::string> known = [] {
    std::vector<std::string> names{folded(kJob), folded(kNode), folded(kGpu), folded(kSeconds)};
    for (const Figure& figure : kFigures) names.push_back(folded(figure.column));
    return names;
  }();
  return std::ranges::count(known, folded(name)) > 0;
}

using Column = std::optional<std::size_t>;

struct Table {
  explicit Table(const Header& header)
      : shape{.header = header,
              .rules = std::vector<ColumnRule>(header.names.size()),
              .knows = is_known_column},
        job(find(kJob)),
        node(find(kNode)),
        gpu(find(kGpu)),
        seconds(find(kSeconds)) {
    std::ranges::transform(kFigures, figures.begin(),
                           [&](const Figure& each) { return find(each.column); });
  }

  [[nodiscard]] Column find(std::string_view name) const {
    return column_named(shape.header.names, name);
  }

  TableShape shape;
  Column job;
  Column node;
  Column gpu;
  Column seconds;
  std::array<Column, kFigures.size()> figures;
  DecimalMark decimal_mark = DecimalMark::kPoint;
};

/// The study took rows of zeros for readings, which `keeps_zeros` repeats.
void add_row(const Table& table, const Row& row, bool keeps_zeros, JobBatch& batch) {
  const auto cell = [&](Column column) { return column ? row[*column] : ""; };
  const auto number = [&](Column column) {
    const auto parsed = parse_number(cell(column), table.decimal_mark);
    return parsed ? parsed.value : Maybe<>{};
  };
  if (means_nothing(cell(table.job))) {
    batch.reject("it names no job");
    return;
  }
  ++batch.figure_rows;
  ReportedUse use{.job_id = batch.symbols.intern(cell(table.job)),
                  .node = batch.symbols.intern(cell(table.node)),
                  .gpu_index = gpu_index_of(cell(table.gpu)),
                  .source = ReportedUse::Source::kSuperCloud,
                  .seconds = possible_seconds(number(table.seconds))};
  std::array<Maybe<>, kFigures.size()> values;
  std::ranges::transform(table.figures, values.begin(), number);
  // Not even power: DCGM took no reading. The row still shows that the job held the GPU.
  const bool has_reading = std::ranges::any_of(values, [](Maybe<> value) { return value > 0.0; });
  for (std::size_t i = 0; i < kFigures.size() && (has_reading || keeps_zeros); ++i) {
    const Figure& figure = kFigures.at(i);
    use.*figure.member = has_reading ? possible(figure.metric, values.at(i) * figure.factor) : 0.0F;
  }
  batch.reported_use.push_back(use);
}

void parse_chunk(const Table& table, const Chunk& chunk, bool keeps_zeros, JobBatch& batch) {
  RowReader rows(table.shape);
  for (rows.start(chunk); rows.next();) {
    batch.line = rows.line_number();
    batch.record = rows.text();
    if (rows.is_broken())
      batch.reject(rows.fault());
    else
      add_row(table, rows.row(), keeps_zeros, batch);
  }
  batch.lines = static_cast<std::int64_t>(rows.line_count());
}

}  // namespace

std::optional<JobReader> open_supercloud_figures(Input& input, const ReadOptions& options) {
  const auto header =
      find_header(input.peek_lines(std::size_t{16} << 10), is_known_column, options.delimiter);
  if (!header) return std::nullopt;
  const auto table = std::make_shared<Table>(*header);
  if (!table->job || !table->figures.front()) return std::nullopt;

  input.skip(input.peek(header->bytes_before).size());
  JobReader reader{.format = "supercloud-dcgm", .lines_before = header->lines_before};
  std::vector<std::size_t> numbers;
  for (const Figure& figure : kFigures) {
    const Column column = table->find(figure.column);
    if (!column) continue;
    numbers.push_back(*column);
    reader.columns.push_back(
        {.column = std::string(figure.column), .meaning = std::string(figure.meaning)});
  }
  table->decimal_mark = settle_conventions(input, table->shape, options, {}, numbers).decimal_mark;
  reader.read_chunk = [table, rows = std::make_shared<Input>(std::move(input))](std::size_t bytes,
                                                                                Chunk& chunk) {
    return read_table_chunk(*rows, table->shape, bytes, chunk);
  };
  reader.make_parser = [table, &options]() -> ParseJobs {
    return [table, &options](const Chunk& chunk, JobBatch& batch) {
      parse_chunk(*table, chunk, options.as_published, batch);
    };
  };
  return reader;
}

}  // namespace gputally
