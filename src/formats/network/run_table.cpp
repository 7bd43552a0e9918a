#include <array>
#include <optional>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/cells/number.hpp"
#include "formats/network/formats.hpp"
#include "formats/network/limits.hpp"
#include "formats/network/synthetic.hpp"
#include "formats/table/chunks.hpp"

namespace gputally::predict::reading {
namespace {

enum class RunField : std::uint8_t {
  kFilename,
  kLayers,
  kBatch,
  kSequence,
  kWidth,
  kBlocks,
  kHeads,
  /// A row's own totals are often wrong, so they only help to tell the header.
  kTotals,
  kMemory,
  kSmact,
  kSmocc,
  kDrama,
  kStatus,
};

/// The folded names of each, with GPUMemNet's first. A maximum of activity is no label.
constexpr auto kRunFieldNames = std::to_array<std::string_view>(
    {"filename", "activationsparams", "batchsize batch", "seqlength", "embeddingsize", "numlayers",
     "numheads", "depth totalactivations totalparameters", "maxgpumemorymib memorymib",
     "avgsmact meansmact smactmean smactavg smact", "avgsmocc meansmocc smoccmean smoccavg smocc",
     "avgdrama meandrama dramamean dramaavg drama", "status"});

std::optional<std::size_t> run_field_named(std::string_view name) {
  const std::string wanted = folded(name);
  for (std::size_t field = 0; field < kRunFieldNames.size(); ++field) {
    if (is_in_spaced_list(wanted, kRunFieldNames[field])) return field;
  }
  return std::nullopt;
}

bool is_run_column(std::string_view name) { return run_field_named(name).has_value(); }

class RunColumns {
 public:
  explicit RunColumns(const std::vector<std::string>& names) {
    for (std::size_t column = 0; column < names.size(); ++column) {
      const auto field = run_field_named(names[column]);
      if (field && !columns_[*field]) columns_[*field] = column;
    }
  }

  [[nodiscard]] bool describe_networks() const {
    return column(RunField::kLayers) || column(RunField::kWidth);
  }

  void read(const Row& row, LabelledRun& run) const {
    const auto cell = [&](RunField field) { return column(field) ? row[*column(field)] : ""; };
    const auto number = [&](RunField field) {
      const auto parsed = parse_number(cell(field), DecimalMark::kPoint);
      return parsed ? Maybe<>(parsed.value) : std::nullopt;
    };
    // -1 stands for an empty log.
    const auto fraction = [&](RunField field) {
      return number(field) >= 0 && number(field) <= 1 ? number(field) : std::nullopt;
    };
    run.labels = {
        .memory_mib = number(RunField::kMemory) > 0 ? number(RunField::kMemory) : std::nullopt,
        .smact = fraction(RunField::kSmact),
        .smocc = fraction(RunField::kSmocc),
        .drama = fraction(RunField::kDrama)};
    const std::string status = folded(cell(RunField::kStatus));
    if (!status.empty()) run.labels.is_out_of_memory = status.starts_with("oom");
    run.is_failed_run = cell(RunField::kLayers) == "[]" || contains(status, "error");
    try {
      if (!number(RunField::kBatch) && !means_nothing(cell(RunField::kBatch)))
        throw InputError("its batch size is not a number", "");
      run.network = synthetic_network({.filename = cell(RunField::kFilename),
                                       .layers = cell(RunField::kLayers),
                                       .batch = number(RunField::kBatch),
                                       .sequence = number(RunField::kSequence),
                                       .width = number(RunField::kWidth),
                                       .blocks = number(RunField::kBlocks),
                                       .heads = number(RunField::kHeads)});
    } catch (const InputError& error) {
      run.problem = error.what();
    }
    run.network.name = excerpt(cell(RunField::kFilename), 300);
  }

 private:
  [[nodiscard]] std::optional<std::size_t> column(RunField field) const {
    return columns_[static_cast<std::size_t>(field)];
  }

  std::array<std::optional<std::size_t>, kRunFieldNames.size()> columns_{};
};

}  // namespace

bool is_run_table(std::string_view head) {
  const auto header = find_header(head, is_run_column, "");
  return header && RunColumns(header->names).describe_networks();
}

std::vector<LabelledRun> read_run_table(Input& input) {
  const auto header = find_header(input.peek(kHeadBytes), is_run_column, "");
  if (!header) throw InputError("it has no header", "Put the columns' names in its first line.");
  const RunColumns columns(header->names);
  const TableShape shape{.header = *header,
                         .rules = std::vector<ColumnRule>(header->names.size()),
                         .knows = is_run_column,
                         .joins_split_rows = false};
  input.skip(header->bytes_before);

  std::vector<LabelledRun> runs;
  std::size_t operators = 0;
  RowReader reader(shape);
  std::int64_t lines_before = header->lines_before;
  for (Chunk chunk; read_table_chunk(input, shape, Chunk::kUsualBytes, chunk);) {
    for (reader.start(chunk); reader.next();) {
      LabelledRun& run = runs.emplace_back();
      run.network.format = "table";
      run.line = lines_before + reader.line_number();
      if (reader.is_broken())
        run.problem = reader.fault();
      else
        columns.read(reader.row(), run);
      operators += run.network.operators.size() + 1;
      if (operators > kMostOperatorsInTable) {
        throw InputError(
            fmt::format("its rows have more than {}", counted(kMostOperatorsInTable, "layer")),
            "Split the table.", run.line);
      }
    }
    lines_before += static_cast<std::int64_t>(reader.line_count());
  }
  if (runs.empty()) throw InputError("it has a header and no rows", "Check that it is whole.");
  return runs;
}

}  // namespace gputally::predict::reading
