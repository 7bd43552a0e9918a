#include "app/query/result_writer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "app/common/output.hpp"
#include "base/output_file.hpp"
#include "report/json_writer.hpp"
#include "report/render.hpp"
#include "report/screen.hpp"
#include "report/values.hpp"

namespace gputally::query {
namespace {

using Row = std::vector<Value>;

/// Standard output in large writes or, to a terminal, a line at a time.
class Lines {
 public:
  void add(std::string_view line, std::string_view ending = "\n") {
    constexpr std::size_t kBufferBytes = 1U << 16U;
    text_.append(is_terminal_ ? printable(line) : line).append(ending);
    if (is_terminal_ || text_.size() >= kBufferBytes) file_.write(std::exchange(text_, {}));
  }
  void finish() {
    file_.write(text_);
    file_.commit();
  }

 private:
  OutputFile file_{"-"};
  bool is_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::string text_;
};

/// Empty unless it is infinite, which JSON has no number for.
std::string_view infinity_in(const Value& value) {
  const auto* number = std::get_if<double>(&value.data());
  if (number == nullptr || !std::isinf(*number)) return "";
  return *number > 0 ? "Infinity" : "-Infinity";
}

void write_csv(const Result& result, Lines& lines) {
  Row row(result.columns.begin(), result.columns.end());
  std::string line = csv_row(row);
  while (result.next_row(row)) {
    lines.add(std::exchange(line, {}), "\r\n");
    for (const Value& value : row) {
      if (&value != row.data()) line += ',';
      line += infinity_in(value).empty() ? csv_row({value}) : infinity_in(value);
    }
    // Readers skip an empty line.
    if (line.empty()) line = "\"\"";
  }
  lines.add(line, "\r\n");
}

std::string json_row(const std::vector<std::string>& columns, const Row& row) {
  JsonWriter json;
  json.open_object(JsonWriter::Layout::kOneLine);
  for (std::size_t i = 0; i < row.size(); ++i) {
    json.key(columns[i]).value(infinity_in(row[i]).empty() ? row[i] : infinity_in(row[i]));
  }
  json.close();
  return std::move(json).take();
}

void write_json(const Result& result, Lines& lines) {
  JsonWriter columns;
  columns.texts(result.columns, JsonWriter::Layout::kOneLine);
  std::string line = fmt::format(R"({{"schema": 1, "simulated": {}, "columns": {}, "rows": [)",
                                 result.simulated, std::move(columns).take());
  Row row;
  for (std::string_view ending = "\n"; result.next_row(row); ending = ",\n") {
    lines.add(line, ending);
    line = "  " + json_row(result.columns, row);
  }
  lines.add(line);
  lines.add("]}");
}

/// A cell as people see it. Numbers line up at their decimal points.
struct Shown {
  std::string text;
  bool is_number = false;
  /// The point, and what follows it.
  int fraction = 0;
};

Shown shown(const Value& value) {
  if (!value.is_known()) return {.text = "NULL"};
  if (const auto* text = std::get_if<std::string>(&value.data())) return {.text = printable(*text)};
  if (const auto* whole = std::get_if<std::int64_t>(&value.data()))
    return {.text = std::to_string(*whole), .is_number = true};
  const double number = std::get<double>(value.data());
  const double size = std::abs(number);
  const std::string text = size < 1 || size >= 1e15
                               ? fmt::format("{:.4g}", number)
                               : fmt::format("{:.15g}", std::round(number * 1000) / 1000);
  return {.text = text,
          .is_number = true,
          .fraction = static_cast<int>(text.size() - std::min(text.size(), text.find('.')))};
}

/// The room that a column takes. A wider cell pushes the rest of its line out, and is never cut.
struct Strip {
  int width = 0;
  int whole = 0;
  int fraction = 0;

  void fit(const Shown& cell) {
    if (cell.is_number) whole = std::max(whole, display_width(cell.text) - cell.fraction);
    fraction = std::max(fraction, cell.fraction);
    width = std::max({width, display_width(cell.text), whole + fraction});
  }
  [[nodiscard]] std::string padded(const Shown& cell) const {
    if (whole == 0) return padded_right(cell.text, width);
    return padded_right(
        padded_left(cell.text, cell.is_number ? width - fraction + cell.fraction : width), width);
  }
};

/// A line for each cell, for a terminal on which a row would wrap.
void write_record(const std::vector<std::string>& columns, const Row& cells, Lines& lines) {
  int width = 0;
  for (const std::string& column : columns) width = std::max(width, display_width(column));
  for (std::size_t i = 0; i < cells.size(); ++i)
    lines.add(fmt::format("{}  {}", padded_right(columns[i], width), shown(cells[i]).text));
  lines.add("");
}

bool fits_terminal(const std::vector<Strip>& strips) {
  int width = -2;
  for (const Strip& strip : strips) width += strip.width + 2;
  return isatty(STDOUT_FILENO) == 0 || strips.size() < 2 ||
         width <= terminal_at(STDOUT_FILENO).columns;
}

void write_table(const Result& result, Lines& lines) {
  constexpr std::size_t kRowsForWidths = 1000;
  std::vector<Row> first_rows{Row(result.columns.begin(), result.columns.end())};
  Row row;
  bool has_more = true;
  while (first_rows.size() <= kRowsForWidths && has_more) {
    has_more = result.next_row(row);
    if (has_more) first_rows.push_back(row);
  }
  std::vector<Strip> strips(result.columns.size());
  for (const Row& each : first_rows) {
    for (std::size_t i = 0; i < each.size(); ++i) strips[i].fit(shown(each[i]));
  }
  const bool is_by_record = first_rows.size() > 1 && !fits_terminal(strips);
  if (is_by_record) first_rows.erase(first_rows.begin());
  const auto write = [&](const Row& cells) {
    if (is_by_record) {
      write_record(result.columns, cells, lines);
      return;
    }
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) line += strips[i].padded(shown(cells[i])) + "  ";
    lines.add(line.erase(line.find_last_not_of(' ') + 1));
  };
  std::ranges::for_each(first_rows, write);
  while (has_more && result.next_row(row)) write(row);
}

}  // namespace

void write_result(const Result& result, Format format) {
  Lines lines;
  switch (format) {
    case Format::kTable:
      write_table(result, lines);
      break;
    case Format::kCsv:
      write_csv(result, lines);
      break;
    case Format::kJson:
      write_json(result, lines);
      break;
  }
  lines.finish();
}

}  // namespace gputally::query
