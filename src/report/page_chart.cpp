#include <algorithm>
#include <array>
#include <ranges>
#include <stdexcept>

#include "base/text.hpp"
#include "report/json_writer.hpp"
#include "report/page_parts.hpp"
#include "report/values.hpp"

namespace gputally {
namespace {

// These follow the order of their enums, and web/src/chart/spec.ts has the same names.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"bars", "stacked-bars", "ranking", "lines", "areas", "boxes",
                                     "heat-map", "timeline", "points"});
constexpr auto kUnitNames = std::to_array<std::string_view>(
    {"text", "count", "number", "gpus", "gpu-hours", "seconds", "fraction", "money", "time",
     "seconds", "joules", "watts", "mebibytes", "celsius", "megahertz", "grams", "nanoseconds",
     "bytes"});
static_assert(kKindNames.size() == static_cast<std::size_t>(Chart::Kind::kPoints) + 1);
static_assert(kUnitNames.size() == static_cast<std::size_t>(Unit::kBytes) + 1);

/// Areas of several `y` for each group become zoomable lanes, whose rows the last `y` names.
std::string_view kind_name(const Chart& chart) {
  const bool has_lanes =
      chart.kind == Chart::Kind::kAreas && !chart.group.empty() && chart.y.size() > 1;
  return has_lanes ? "activity" : kKindNames.at(static_cast<std::size_t>(chart.kind));
}

const Table& table_of(const Chart& chart, const Section& section) {
  const auto table = std::ranges::find(section.tables, chart.table, &Table::key);
  if (table == section.tables.end()) {
    throw std::logic_error(fmt::format("section {} has no table {}", section.key, chart.table));
  }
  check_shape(*table);
  return *table;
}

/// The rows that a chart draws.
struct Drawn {
  const Table& table;
  std::size_t rows;
  const Document& document;

  void write_column(JsonWriter& json, std::string_view key) const {
    const std::size_t index = column_index(table, key);
    const Column& column = table.columns[index];
    json.open_object();
    json.key("label").value(shortened(column.label, kPageNameBytes));
    json.key("unit").value(column.unit == Unit::kTime && document.relative_clock
                               ? "relative-time"
                               : kUnitNames.at(static_cast<std::size_t>(column.unit)));
    json.key("cells").open_list();
    for (const auto& row : table.rows | std::views::take(rows)) {
      json.value(cell(row[index], column.unit));
    }
    json.close();
    json.close();
  }

  void write_columns(JsonWriter& json, const auto& keys) const {
    json.open_list();
    for (const std::string& key : keys) write_column(json, key);
    json.close();
  }

  /// Times go as the document's wall clock, so that the browser's own zone plays no part.
  [[nodiscard]] Value cell(const Value& value, Unit unit) const {
    if (!value.is_known()) return value;
    const Maybe<> number = number_in(value);
    if (unit == Unit::kText || std::holds_alternative<std::string>(value.data())) {
      return shortened(readable(value, unit, document), kPageNameBytes);
    }
    if (number && unit == Unit::kTime && !document.relative_clock) {
      return document.zone.to_wall_s(*number);
    }
    return number;
  }
};

std::string chart_spec(Html& html, const Chart& chart, const Drawn& drawn) {
  JsonWriter json;
  json.open_object(JsonWriter::Layout::kOneLine);
  json.key("kind").value(kind_name(chart));
  json.key("title").value(shortened(chart.title, kPageNameBytes));
  drawn.write_column(json.key("x"), chart.x);
  drawn.write_columns(json.key("y"), html.first_of(chart.y));
  if (!chart.group.empty()) drawn.write_column(json.key("group"), chart.group);
  drawn.write_columns(json.key("overlays"), html.first_of(chart.overlays));
  json.key("yLabel").value(shortened(chart.y_label, kPageNameBytes));
  json.key("logX").value(chart.log_x);
  json.key("logY").value(chart.log_y);
  json.key("isCropped").value(chart.is_cropped);
  json.key("currency").value(shortened(drawn.document.currency, kPageNameBytes));
  json.key("zone").value(drawn.document.zone.name());
  json.key("simulated").value(drawn.document.simulated);
  json.close();
  return std::move(json).take();
}

}  // namespace

bool has_rows(const Chart& chart, const Section& section) {
  return !table_of(chart, section).rows.empty();
}

void add_chart(Html& html, const Chart& chart, const Section& section, const Document& document) {
  const Table& table = table_of(chart, section);
  const std::size_t wanted =
      chart.max_rows == 0 ? table.rows.size() : std::min(chart.max_rows, table.rows.size());
  const std::size_t rows = std::min(wanted, html.limits().chart_rows);
  if (rows == 0) return;

  html.add(R"(<figure class="card chart{}"><figcaption><h3>{}</h3>)", chart.wide ? " wide" : "",
           chart.title);
  html.add_prose("<p>{}</p>", chart.note);
  html.add("</figcaption>");
  html.add_data(chart_spec(html, chart, {.table = table, .rows = rows, .document = document}));
  if (rows < wanted) {
    html.add(R"(<p class="cut">Only the first {} of {} are drawn. )"
             "<code>--tables DIR</code> saves them all.</p>",
             with_thousands(static_cast<std::int64_t>(rows)),
             counted(std::ssize(table.rows), "row"));
  }
  html.add("</figure>\n");
}

}  // namespace gputally
