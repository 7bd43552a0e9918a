#include "meter/rates/rate_file.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "formats/cells/number.hpp"
#include "formats/cells/time_scale.hpp"
#include "formats/io/files.hpp"
#include "formats/table/chunks.hpp"
#include "formats/table/conventions.hpp"
#include "meter/rates/rate_columns.hpp"

namespace gputally::meter {
namespace {

/// Over nine years of five-minute rates.
constexpr std::size_t kMostRows = 1'000'000;
constexpr std::size_t kHeadBytes = std::size_t{64} << 10;

struct RateRow {
  Moment begin;
  Moment end;
  /// Missing if the cell is blank.
  Maybe<> per_kwh;
  std::int64_t line = 0;

  [[nodiscard]] double begin_s() const { return *begin.s; }
};

class RowParser {
 public:
  RowParser(RateKind kind, RateColumns columns, const TimeConventions& conventions)
      : kind_(kind),
        columns_(std::move(columns)),
        mark_(conventions.decimal_mark),
        times_(conventions) {}

  RateRow parse(const Row& row, std::int64_t line) {
    RateRow parsed{.begin = time_in(row, columns_.begin, line),
                   .per_kwh = rate_in(row[columns_.rate], line),
                   .line = line};
    if (columns_.end) parsed.end = time_in(row, *columns_.end, line);
    return parsed;
  }

 private:
  Moment time_in(const Row& row, std::size_t column, std::int64_t line) {
    std::string cell(row[column]);
    const bool ends_day = column == columns_.end && (cell == "00:00" || cell == "00:00:00");
    if (ends_day) cell = "24:00";
    if (columns_.date && contains(cell, ":") && !parse_date_time(cell, DateOrder::kDayFirst))
      cell = fmt::format("{} {}", row[*columns_.date], cell);
    const auto time = times_.read(cell, scale_of(cell));
    if (time && time.value.s >= kLikelyUnixTimes.begin_s) return time.value;
    const bool is_ambiguous = time.status == CellStatus::kAmbiguous;
    throw InputError(
        fmt::format("'{}' {}", excerpt(cell),
                    is_ambiguous ? "is ambiguous: the day or the month could come first"
                                 : "is not a date and time"),
        "Write it as in 2025-03-01 08:00.", line);
  }

  [[nodiscard]] TimeScale scale_of(std::string_view cell) const {
    const auto number = parse_number(cell, mark_);
    if (!number) return {};
    return {.unit_s = likely_unit_s(number.value).value_or(1),
            .is_spreadsheet_days = is_likely_day(number.value),
            .is_compact_date = read_compact_date(number.value).has_value()};
  }

  [[nodiscard]] Maybe<> rate_in(std::string_view cell, std::int64_t line) const {
    const auto number = parse_number(bare_number(cell), mark_);
    if (number.status == CellStatus::kBlank) return {};
    if (number && (number.value >= 0 || kind_ == RateKind::kPrice))
      return number.value * columns_.factor;
    if (number.status == CellStatus::kAmbiguous) {
      throw InputError(
          fmt::format("'{}' is ambiguous: its mark could be a decimal one or group thousands",
                      excerpt(cell)),
          "Write it with four decimals, or without the mark.", line);
    }
    throw InputError(fmt::format("'{}' is not a rate", excerpt(cell)),
                     "Give a plain number, or leave the cell empty if it is unknown.", line);
  }

  /// Without a currency, and with a plain minus sign.
  [[nodiscard]] std::string bare_number(std::string_view cell) const {
    if (kind_ != RateKind::kPrice) return std::string(cell);
    std::string_view minus;
    for (const std::string_view sign : {"-", "−"}) {
      if (cell.size() <= sign.size() || !cell.starts_with(sign)) continue;
      cell.remove_prefix(sign.size());
      minus = "-";
    }
    for (const std::string_view sign : {"$", "€", "£", "¥"}) {
      if (cell.starts_with(sign)) cell.remove_prefix(sign.size());
      if (cell.ends_with(sign)) cell.remove_suffix(sign.size());
    }
    return fmt::format("{}{}", minus, trim(cell));
  }

  RateKind kind_;
  RateColumns columns_;
  DecimalMark mark_;
  TimeReader times_;
};

/// In the hour that the clocks repeat, a row that does not follow the one before it is the repeat.
void settle_repeated_hour(std::vector<RateRow>& rows) {
  if (rows.front().begin_s() > rows.back().begin_s()) std::ranges::reverse(rows);
  Maybe<> before_s;
  for (RateRow& row : rows) {
    if (row.begin.s <= before_s) row.begin.s = row.begin.s + row.begin.repeat_s;
    if (row.end.s <= row.begin.s) row.end.s = row.end.s + row.end.repeat_s;
    before_s = row.begin.s;
  }
}

void sort_without_repeats(std::vector<RateRow>& rows) {
  std::ranges::stable_sort(rows, {}, &RateRow::begin_s);
  const auto repeats = std::ranges::unique(rows, [](const RateRow& a, const RateRow& b) {
    return a.begin.s == b.begin.s && a.end.s == b.end.s && a.per_kwh == b.per_kwh;
  });
  rows.erase(repeats.begin(), repeats.end());
}

/// A row lasts until the next. But in a series of hours or less, or of days, a longer step is a
/// gap.
void infer_ends(std::vector<RateRow>& rows) {
  if (rows.size() < 2)
    throw InputError("one row does not tell how long its rate holds",
                     "Add a column end, or give the rate as a number.");
  std::vector<double> steps_s;
  for (std::size_t i = 1; i < rows.size(); ++i)
    steps_s.push_back(rows[i].begin_s() - rows[i - 1].begin_s());
  const double last_s = steps_s.back();
  std::ranges::sort(steps_s);
  const double usual_s = steps_s[(steps_s.size() - 1) / 2];
  const bool is_series = usual_s <= kHour || usual_s == kDay;
  for (std::size_t i = 0; i + 1 < rows.size(); ++i) {
    const bool has_gap = is_series && rows[i + 1].begin_s() - rows[i].begin_s() > 1.5 * usual_s;
    rows[i].end.s = has_gap ? rows[i].begin_s() + usual_s : rows[i + 1].begin_s();
  }
  rows.back().end.s = rows.back().begin_s() + (is_series ? usual_s : last_s);
}

Steps steps_of(const std::vector<RateRow>& rows) {
  Steps steps;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const RateRow& row = rows[i];
    if (i + 1 < rows.size() &&
        (row.end.s > rows[i + 1].begin.s || row.begin.s == rows[i + 1].begin.s))
      throw InputError(fmt::format("this row and line {} give rates for the same time", row.line),
                       "Keep one rate for each time, of one zone.", rows[i + 1].line);
    if (row.end.s <= row.begin.s)
      throw InputError("the row ends before it begins", "Give its end a date too.", row.line);
    if (row.per_kwh)
      steps.push_back(
          {.begin_unix_s = row.begin_s(), .end_unix_s = *row.end.s, .per_kwh = *row.per_kwh});
  }
  return steps;
}

/// Markets and spreadsheets put these under their tables.
bool is_summary(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  const std::string word = lower({line.begin(), std::ranges::find_if_not(line, is_letter)});
  return std::ranges::count(split("total sum average mean min max", ' '), word) > 0;
}

std::vector<RateRow> read_rows(Input& input, const TableShape& shape, RowParser parser) {
  std::vector<RateRow> rows;
  RowReader reader(shape);
  std::int64_t lines_before = shape.header.lines_before;
  for (Chunk chunk; read_table_chunk(input, shape, Chunk::kUsualBytes, chunk);) {
    for (reader.start(chunk); reader.next();) {
      const std::int64_t line = lines_before + reader.line_number();
      if (reader.is_broken()) {
        throw InputError(fmt::format("{}: {}", reader.fault(), excerpt(reader.text())),
                         "Give each row a cell for each column.", line);
      }
      if (!is_summary(reader.text())) rows.push_back(parser.parse(reader.row(), line));
    }
    if (rows.size() > kMostRows) {
      throw InputError(fmt::format("it has more than {}", counted(kMostRows, "row")),
                       "Keep only the time that you need.");
    }
    lines_before += static_cast<std::int64_t>(reader.line_count());
  }
  if (rows.empty()) throw InputError("it has no rows", "Add a row for each rate.");
  return rows;
}

RateFile read_table(Input& input, RateKind kind, const std::optional<TimeZone>& zone) {
  const auto knows = [kind](std::string_view name) { return is_rate_column(name, kind); };
  const auto header = find_header(input.peek_lines(kHeadBytes), knows, "");
  if (!header) throw InputError("no header names a time and a rate", rate_file_advice(kind));
  const RateColumns columns = find_rate_columns(header->names, kind);
  const TableShape shape{.header = *header,
                         .rules = std::vector<ColumnRule>(header->names.size()),
                         .knows = knows,
                         .joins_split_rows = false};
  input.skip(header->bytes_before);
  const ReadOptions options{.zone = columns.zone ? columns.zone : zone};
  const TimeConventions conventions = settle_conventions(
      input, shape, options, {columns.date.value_or(columns.begin), columns.begin}, {columns.rate});

  std::vector<RateRow> rows = read_rows(input, shape, RowParser(kind, columns, conventions));
  settle_repeated_hour(rows);
  sort_without_repeats(rows);
  if (!columns.end) infer_ends(rows);
  RateFile file{
      .steps = steps_of(rows),
      .note = fmt::format("The rates are the column '{}'{}.", excerpt(header->names[columns.rate]),
                          columns.factor == 1 ? "" : fmt::format(" times {:.6g}", columns.factor))};
  if (!columns.zone && rows.front().begin.is_local)
    file.note +=
        fmt::format(" Its times carry no zone, and were read as {}.", conventions.zone.name());
  return file;
}

}  // namespace

RateFile read_rate_file(const std::string& path, RateKind kind,
                        const std::optional<TimeZone>& zone) {
  try {
    Progress progress(0);
    Input input = open_text({.path = path}, progress);
    return read_table(input, kind, zone);
  } catch (const InputError& error) {
    throw error.in_file(excerpt(path, 200));
  }
}

}  // namespace gputally::meter
