#include "formats/jobs/layout.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/jobs/layouts/layouts.hpp"

namespace gputally {
namespace {

/// The first that recognises a table wins.
constexpr std::array kLayouts{
    own_rows_layout, supercloud_layout, acme_layout,   openb_layout,
    pai_layout,      philly_layout,     helios_layout, sacct_layout,
};

}  // namespace

TableSample::TableSample(const std::vector<std::string>& names, std::vector<Cells> rows)
    : names_(names), rows_(std::move(rows)) {}

std::optional<std::size_t> TableSample::find(std::string_view name) const {
  return column_named(names_, name);
}

bool TableSample::has(std::initializer_list<std::string_view> wanted) const {
  return std::ranges::all_of(wanted, [&](std::string_view name) { return find(name).has_value(); });
}

Maybe<> TableSample::share(std::size_t column,
                           const std::function<bool(std::string_view)>& passes) const {
  double filled = 0;
  double passed = 0;
  for (const Cells& row : rows_) {
    if (means_nothing(row[column])) continue;
    ++filled;
    passed += passes(row[column]) ? 1 : 0;
  }
  return Maybe<>(passed) / filled;
}

Layout find_layout(const TableSample& sample, const ReadOptions& options) {
  for (const auto recognise : kLayouts) {
    if (auto layout = recognise(sample, options)) return std::move(*layout);
  }
  return {.format = "table"};
}

}  // namespace gputally
