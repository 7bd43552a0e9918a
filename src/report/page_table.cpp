#include <algorithm>
#include <ranges>
#include <vector>

#include "base/text.hpp"
#include "report/page_parts.hpp"
#include "report/values.hpp"

namespace gputally {
namespace {

constexpr std::size_t kColumnsInHalfWidth = 4;
constexpr std::size_t kLongestShortText = 40;

bool is_long(const Value& value) {
  const auto* text = std::get_if<std::string>(&value.data());
  return text != nullptr && text->size() > kLongestShortText;
}

/// A last column with which the terminal begins only says in short what the first ones do.
bool is_terminals_name(const Table& table, std::size_t index) {
  return index > 0 && index + 1 == table.columns.size() && !table.summary_columns.empty() &&
         table.summary_columns.front() == table.columns[index].key;
}

/// Of texts only: that a quantity is unknown is worth showing.
bool is_blank_column(const Table& table, std::size_t index) {
  const auto is_blank = [index](const std::vector<Value>& row) {
    const auto* text = std::get_if<std::string>(&row[index].data());
    return text == nullptr ? !row[index].is_known() : text->empty();
  };
  return table.columns[index].unit == Unit::kText && std::ranges::all_of(table.rows, is_blank);
}

std::vector<std::size_t> columns_for_readers(const Table& table) {
  std::vector<std::size_t> shown;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (table.columns[i].label.empty() || is_terminals_name(table, i)) continue;
    if (!is_blank_column(table, i)) shown.push_back(i);
  }
  return shown;
}

bool needs_whole_width(const Table& table) {
  return columns_for_readers(table).size() > kColumnsInHalfWidth ||
         std::ranges::any_of(table.rows | std::views::join, is_long);
}

std::string_view style_of(Unit unit) {
  if (unit == Unit::kTime) return "time";
  return is_quantity(unit) ? "number" : "text";
}

/// A number comes with its full value, by which the column sorts.
void add_cell(Html& html, const Value& value, Unit unit, const Document& document) {
  const std::string text = shortened(readable(value, unit, document), kPageNameBytes);
  if (!value.is_known()) {
    html.add(R"(<td class="{} unknown" title="unknown">–)", style_of(unit));
  } else if (const Maybe<> number = number_in(value)) {
    html.add(R"(<td class="{}" data-value="{}">{})", style_of(unit),
             fmt::format("{:.12g}", *number), text);
  } else {
    html.add(R"(<td class="{}{}">{})", style_of(unit), is_long(value) ? " long" : "", text);
  }
}

void add_rows(Html& html, const Table& table, const Document& document) {
  const std::vector<std::size_t> wanted = columns_for_readers(table);
  const auto columns = html.first_of(wanted);
  html.add(R"(<div class="rows"><table data-key="{}" aria-label="{}"><thead><tr>)", table.key,
           table.title);
  for (const std::size_t i : columns) {
    const Column& column = table.columns[i];
    html.add(R"(<th scope="col" class="{}">{})", style_of(column.unit), column.label);
  }
  html.add("<tbody>");
  for (const auto& row : table.rows | std::views::take(html.limits().table_rows)) {
    html.add("\n<tr>");
    for (const std::size_t i : columns) add_cell(html, row[i], table.columns[i].unit, document);
  }
  html.add("</table></div>");
  if (table.rows.size() > html.limits().table_rows) {
    html.add(R"(<p class="cut">This page holds the first {} of {}. )"
             "<code>--tables DIR</code> saves them all.</p>",
             with_thousands(static_cast<std::int64_t>(html.limits().table_rows)),
             counted(std::ssize(table.rows), "row"));
  }
}

}  // namespace

void add_table(Html& html, const Table& table, const Document& document) {
  check_shape(table);
  if (table.rows.empty()) return;
  if (table.prominence == Prominence::kDetail) {
    html.add(R"(<details class="fold"><summary>{} <small>{}</small></summary>)", table.title,
             counted(std::ssize(table.rows), "row"));
    html.add_prose("<p>{}</p>", table.note);
    add_rows(html, table, document);
    html.add("</details>\n");
    return;
  }
  html.add(R"(<figure class="card{}"><figcaption><h3>{}</h3>)",
           needs_whole_width(table) ? " wide" : "", table.title);
  html.add_prose("<p>{}</p>", table.note);
  html.add("</figcaption>");
  add_rows(html, table, document);
  html.add("</figure>\n");
}

}  // namespace gputally
