#include "report/cluster/withholding.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "report/values.hpp"

namespace gputally {

bool has_values(const Table& table, std::string_view column) {
  const std::size_t index = column_index(table, column);
  return std::ranges::any_of(table.rows, [&](const auto& row) { return row.at(index).is_known(); });
}

void withhold(Fact& fact, std::string reason) {
  fact.value = {};
  fact.note = std::move(reason);
  fact.prominence = Prominence::kData;
}

void withhold(Table& table) {
  table.rows.clear();
  table.prominence = Prominence::kData;
}

Fact known_or(Fact fact, std::string reason) {
  if (!fact.value.is_known()) withhold(fact, std::move(reason));
  return fact;
}

Section withheld(Section section, const std::string& reason) {
  for (Fact& fact : section.facts) withhold(fact, reason);
  for (Table& table : section.tables) withhold(table);
  section.lead.clear();
  section.charts.clear();
  section.unanswered.clear();
  if (!reason.empty()) section.unanswered.push_back(reason);
  return section;
}

}  // namespace gputally
