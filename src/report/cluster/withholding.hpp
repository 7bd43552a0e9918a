#pragma once

#include <string>
#include <string_view>

#include "report/document.hpp"

/// What the inputs cannot tell keeps its key, so that scripts find null or an empty list, while
/// people see nothing.
namespace gputally {

/// Whether any row has a value in that column.
bool has_values(const Table& table, std::string_view column);

void withhold(Fact& fact, std::string reason);
void withhold(Table& table);

/// The fact as it is if it is known, and otherwise withheld.
Fact known_or(Fact fact, std::string reason);

/// An empty `reason` is for what the report's headline already says.
Section withheld(Section section, const std::string& reason);

}  // namespace gputally
