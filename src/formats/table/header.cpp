#include "formats/table/header.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/io/input.hpp"

namespace gputally {
namespace {

using Lines = std::span<const std::string_view>;

constexpr std::size_t kRowsToCheck = 20;
constexpr std::size_t kLongestDelimiter = 8;

std::vector<std::string_view> first_lines(std::string_view head) {
  std::vector<std::string_view> lines;
  while (!head.empty() && lines.size() < limits::kLinesAboveHeader + kRowsToCheck) {
    lines.push_back(take_until(head, '\n'));
  }
  return lines;
}

std::vector<std::string> trimmed_cells(std::string_view line, const Dialect& dialect) {
  std::vector<std::string> cells;
  split_cells(line, dialect, cells);
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

/// The usual delimiters, after whatever punctuation follows the line's first word.
std::vector<Dialect> dialects_to_try(std::string_view line, std::string_view given) {
  std::vector<std::string_view> delimiters{given};
  if (given.empty()) {
    delimiters = {"^|^", "|#", "|", "\x1f", "\t", ",", ";", " "};
    const auto is_word = [](char c) { return is_alphanumeric(c) || contains("_ \"\r", {&c, 1}); };
    const auto* begin = std::ranges::find_if_not(line, is_word);
    std::string_view run(begin, std::find_if(begin, line.end(), is_word));
    for (run = run.substr(0, kLongestDelimiter); !run.empty(); run.remove_suffix(1)) {
      // The `%` in `5 %, 10 W` is a unit.
      if (!contains("-.:/", run) && !run.starts_with("%,")) delimiters.push_back(run);
    }
  }
  std::vector<Dialect> dialects;
  for (const std::string_view delimiter : delimiters) {
    if (!contains(line, delimiter)) continue;
    const bool is_csv = delimiter == "," || delimiter == ";" || delimiter == "\t";
    dialects.push_back(
        {.delimiter = std::string(delimiter), .has_quotes = is_csv || line.starts_with('"')});
  }
  // Where `|#` and `|` both fit, the longer is meant.
  std::ranges::stable_sort(dialects, std::greater{},
                           [](const Dialect& d) { return d.delimiter.size(); });
  if (dialects.empty()) dialects.push_back({.delimiter = given.empty() ? "|" : std::string(given)});
  return dialects;
}

/// The columns that sacct's `------ ----` under the names marks out.
std::optional<Dialect> fixed_width_dialect(std::string_view rule) {
  if (!contains(rule, "--") || rule.find_first_not_of("- \r") != std::string_view::npos)
    return std::nullopt;
  Dialect dialect;
  for (std::size_t at = 1; at <= rule.size(); ++at) {
    if (rule[at - 1] == '-' && (at == rule.size() || rule[at] != '-'))
      dialect.column_ends.push_back(at);
  }
  return dialect;
}

std::ptrdiff_t count_of_width(Lines lines, const Dialect& dialect, std::size_t width) {
  return std::ranges::count_if(lines, [&](std::string_view line) {
    return !is_decoration(line) && trimmed_cells(line, dialect).size() == width;
  });
}

std::ptrdiff_t count_numbers(const std::vector<std::string>& cells) {
  return std::ranges::count_if(
      cells, [](const std::string& cell) { return !cell.empty() && is_digit(cell.front()); });
}

bool is_data_row(std::string_view line, const Header& header) {
  if (is_decoration(line) || header.dialect.is_fixed_width() || header.names.size() < 3)
    return false;
  const auto cells = trimmed_cells(line, header.dialect);
  return cells.size() >= header.names.size() && count_numbers(cells) >= 2;
}

/// Rows above the header, as `sort` or `cat` leaves them, still belong to the table.
void start_at_first_row(Header& header, Lines lines, std::size_t latest, std::string_view head) {
  std::size_t first = 0;
  while (first < latest && !is_data_row(lines[first], header)) ++first;
  header.lines_before = static_cast<std::int64_t>(first);
  header.bytes_before = first < lines.size() ? lines[first].data() - head.data() : head.size();
}

/// How many of the names are known, and whether rows of their shape follow.
using HeaderScore = std::tuple<std::ptrdiff_t, bool>;

std::optional<HeaderScore> score_as_header(std::string_view line,
                                           const std::vector<std::string>& names,
                                           const Dialect& dialect, Lines below,
                                           const KnowsColumn& knows) {
  const auto known = std::ranges::count_if(names, knows);
  // A row of data can hold such words too, as a partition called `gpu`, but it has numbers.
  if (known < std::min<std::ptrdiff_t>(2, std::ssize(names)) || known <= count_numbers(names))
    return std::nullopt;
  // A pasted `sacct -o JobID,User` names columns too, but no rows of its shape follow it.
  const bool has_rows = count_of_width(below, dialect, names.size()) > 0;
  if (!has_rows && is_decoration(line)) return std::nullopt;
  // Spaces that only line columns up are no delimiter: an empty cell would shift the rest.
  if (dialect.delimiter == " " && (!has_rows || contains(trim(line), "  "))) return std::nullopt;
  return HeaderScore{known, has_rows};
}

}  // namespace

std::optional<std::size_t> column_named(const std::vector<std::string>& names,
                                        std::string_view name) {
  const auto found = std::ranges::find(names, folded(name), folded);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::optional<Header> find_header(std::string_view head, const KnowsColumn& knows,
                                  std::string_view delimiter) {
  const auto lines = first_lines(head);
  std::optional<Header> best;
  std::size_t best_line = 0;
  std::optional<HeaderScore> best_score;
  for (std::size_t at = 0; at < std::min(lines.size(), limits::kLinesAboveHeader); ++at) {
    const Lines below =
        Lines(lines).subspan(at + 1).first(std::min(kRowsToCheck, lines.size() - at - 1));
    const auto fixed = below.empty() ? std::nullopt : fixed_width_dialect(below.front());
    auto dialects = dialects_to_try(lines[at], delimiter);
    if (fixed) dialects.insert(dialects.begin(), *fixed);
    for (Dialect& dialect : dialects) {
      auto names = trimmed_cells(lines[at], dialect);
      // An absent score is less than any other.
      if (const auto score = score_as_header(lines[at], names, dialect, below, knows);
          score > best_score) {
        best = Header{.dialect = std::move(dialect), .names = std::move(names)};
        best_line = at;
        best_score = score;
      }
    }
  }
  if (!best) return std::nullopt;
  if (best->names.size() > limits::kColumns) {
    throw InputError(fmt::format("the table has more than {}", counted(limits::kColumns, "column")),
                     "Export fewer columns.", static_cast<std::int64_t>(best_line) + 1);
  }
  start_at_first_row(*best, lines, best_line + 1, head);
  return best;
}

std::optional<Header> fit_columns(std::string_view head, const std::vector<std::string>& names,
                                  std::string_view delimiter) {
  const auto lines = first_lines(head);
  const Lines sample = Lines(lines).first(std::min(lines.size(), 5 * kRowsToCheck));
  std::optional<Header> best;
  std::size_t best_line = 0;
  std::ptrdiff_t best_rows = 0;
  for (std::size_t at = 0; at < std::min(lines.size(), kRowsToCheck); ++at) {
    if (is_decoration(lines[at])) continue;
    for (const Dialect& dialect : dialects_to_try(lines[at], delimiter)) {
      const auto cells = trimmed_cells(lines[at], dialect);
      const bool ends_with_delimiter = cells.size() == names.size() + 1 && cells.back().empty();
      if (cells.size() != names.size() && !ends_with_delimiter) continue;
      const auto rows = count_of_width(sample, dialect, cells.size());
      if (rows <= best_rows) continue;
      best = Header{.dialect = dialect, .names = names};
      best->names.resize(cells.size());
      best_line = at;
      best_rows = rows;
    }
  }
  // A few rows can fit by chance, through a delimiter in a name.
  if (!best || 3 * best_rows < std::ranges::count_if(sample, std::not_fn(is_decoration)))
    return std::nullopt;
  // From the first line with a delimiter, which may be a row that a line break has split.
  const auto first = std::ranges::find_if(
      lines, [&](std::string_view line) { return contains(line, best->dialect.delimiter); });
  start_at_first_row(*best, lines, std::min<std::size_t>(best_line, first - lines.begin()), head);
  return best;
}

std::optional<TableOutline> outline_table(std::string_view head) {
  auto lines = first_lines(head);
  std::erase_if(lines, is_decoration);
  if (lines.empty()) return std::nullopt;
  std::optional<TableOutline> best;
  for (const Dialect& dialect : dialects_to_try(lines.front(), "")) {
    auto cells = trimmed_cells(lines.front(), dialect);
    const bool is_regular = 2 * count_of_width(lines, dialect, cells.size()) > std::ssize(lines);
    if (is_regular && dialect.delimiter != " " &&
        cells.size() > (best ? best->first_row.size() : 1)) {
      best = {.dialect = dialect, .first_row = std::move(cells)};
    }
  }
  return best;
}

}  // namespace gputally
