#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/output_file.hpp"
#include "bindings/analysis/analysis.hpp"
#include "bindings/analysis/arrow_table.hpp"
#include "report/render.hpp"
#include "report/values.hpp"

// python/gputally/_report.py gives this its public form.
namespace gputally::bindings {
namespace {

template <typename Kind>
bool any_holds(const std::vector<Value>& values) {
  return std::ranges::any_of(
      values, [](const Value& value) { return std::holds_alternative<Kind>(value.data()); });
}

/// The unit decides, so that an empty column has the same type, unless the values do not fit it.
rows::Type type_for(Unit unit, const std::vector<Value>& values) {
  using enum rows::Type;
  if (any_holds<std::string>(values)) return kText;
  if (any_holds<bool>(values)) return kFlag;
  if (unit == Unit::kTime) return kTime;
  if (any_holds<double>(values)) return kReal;
  if (unit == Unit::kText) return any_holds<std::int64_t>(values) ? kWhole : kText;
  return unit == Unit::kCount || unit == Unit::kNanoseconds || unit == Unit::kBytes ? kWhole
                                                                                    : kReal;
}

rows::Cell cell_for(const Value& value, rows::Type type, std::string& literal) {
  if (const auto* text = std::get_if<std::string>(&value.data())) return *text;
  if (type == rows::Type::kText) {
    literal.clear();
    append_literal(literal, value);
    return rows::text_cell(literal);
  }
  if (type == rows::Type::kReal || type == rows::Type::kTime)
    return rows::real_cell(number_in(value));
  if (const auto* flag = std::get_if<bool>(&value.data())) return std::int64_t{*flag ? 1 : 0};
  const auto* whole = std::get_if<std::int64_t>(&value.data());
  return whole == nullptr ? rows::Cell() : *whole;
}

ArrowTable arrow_table_of(const Table& table, const Document& document) {
  check_shape(table);
  ArrowTable columns(table.rows.size());
  std::vector<Value> values;
  std::string literal;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    Unit unit = table.columns[i].unit;
    if (unit == Unit::kTime && document.relative_clock) unit = Unit::kSeconds;
    values.clear();
    for (const auto& row : table.rows)
      values.push_back(unit == Unit::kTime ? row[i] : exported(row[i], unit, document));
    const rows::Type type = type_for(unit, values);
    columns.add(table.columns[i].key, type,
                [&](std::size_t row) { return cell_for(values[row], type, literal); });
  }
  return columns;
}

Table table_of_findings(const Document& document) {
  Table table{.columns = {{"id", ""},
                          {"title", ""},
                          {"gpu_hours", "", Unit::kGpuHours},
                          {"saved_gpu_kwh", "", Unit::kNumber},
                          {"recoverable_s", "", Unit::kSeconds},
                          {"job_count", "", Unit::kCount},
                          {"job_ids", ""},
                          {"evidence", ""},
                          {"assumption", ""},
                          {"next_step", ""},
                          {"command", ""}}};
  for (const Finding& each : document.findings) {
    table.rows.push_back({each.id, each.title, each.gpu_hours, each.saved_gpu_kwh,
                          each.recoverable_s, each.job_count,
                          Value::unless_empty(fmt::to_string(fmt::join(each.job_ids, " "))),
                          each.evidence, Value::unless_empty(each.assumption), each.next_step,
                          Value::unless_empty(each.command)});
  }
  return table;
}

std::map<std::string, ArrowTable> arrow_tables_of(const Document& document) {
  std::map<std::string, ArrowTable> tables;
  tables.emplace("findings", arrow_table_of(table_of_findings(document), document));
  for (const Section& section : document.sections) {
    for (const Table& table : section.tables)
      tables.emplace(table.key, arrow_table_of(table, document));
  }
  return tables;
}

}  // namespace

void bind_document(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Document>(module, "Document")
      .def("json",
           [](const Document& document) {
             return text_of(without_gil([&] { return render_json(document); }));
           })
      .def("text",
           [](const Document& document) {
             return text_of(render_warnings(document, {}) + render_text(document, {}));
           })
      .def("html",
           [](const Document& document) {
             return text_of(without_gil([&] { return render_html(document); }));
           })
      .def(
          "write_html",
          [](const Document& document, const std::filesystem::path& path) {
            without_gil([&] { write_file(path, render_html(document)); });
          },
          "path"_a)
      .def("tables", arrow_tables_of)
      .def_ro("failed_thresholds", &Document::failed_thresholds);
}

}  // namespace gputally::bindings
