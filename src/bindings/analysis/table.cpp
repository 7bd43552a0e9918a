#include <array>

#include <nanobind/stl/string.h>

#include "bindings/analysis/analysis.hpp"
#include "bindings/analysis/arrow_table.hpp"

// python/gputally/_table.py gives this its public form.
namespace gputally::bindings {
namespace {

/// The capsule releases it, unless a consumer has taken it over.
template <typename Struct>
nb::object capsule_of(Struct exported, const char* name) {
  using Held = arrow::Owned<Struct>;
  static_assert(std::is_standard_layout_v<Held>, "a pointer to it must be one to the struct");
  return nb::capsule(new Held(exported), name,
                     [](void* held) noexcept { delete static_cast<Held*>(held); });
}

nb::object python_value(const rows::Cell& cell) {
  if (const auto* text = std::get_if<std::string_view>(&cell)) return text_of(*text);
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return nb::int_(*whole);
  if (const auto* real = std::get_if<double>(&cell)) return nb::float_(*real);
  return nb::none();
}

}  // namespace

void bind_table(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ArrowTable>(module, "Columns")
      .def("row_count", &ArrowTable::row_count)
      .def("types",
           [](const ArrowTable& table) {
             constexpr std::array kNames{"text", "integer", "boolean", "float", "timestamp"};
             nb::typed<nb::dict, nb::str, nb::str> types;
             for (std::size_t i = 0; i < table.column_count(); ++i)
               types[text_of(table.name(i))] = kNames.at(static_cast<std::size_t>(table.type(i)));
             return types;
           })
      .def(
          "values",
          [](const ArrowTable& table, std::size_t column, std::size_t count) {
            nb::typed<nb::list, nb::any> values;
            for (std::size_t row = 0; row < std::min(count, table.row_count()); ++row)
              values.append(python_value(table.cell(column, row)));
            return values;
          },
          "column"_a, "count"_a)
      .def("schema",
           [](const ArrowTable& table) { return capsule_of(table.schema(), "arrow_schema"); })
      .def("stream", [](const ArrowTable& table) {
        return capsule_of(table.stream(), "arrow_array_stream");
      });
}

}  // namespace gputally::bindings
