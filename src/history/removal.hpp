#pragma once

#include <cstdint>
#include <string_view>

#include "store/database.hpp"

/// A removal is to be made within a transaction, and gives the number of attempts that went.
namespace gputally::history {

/// Removes what was over before `before_s`.
std::int64_t prune(store::Database& database, double before_s);

/// Removes a user's attempts and all that was reported of them.
std::int64_t forget(store::Database& database, std::string_view user);

}  // namespace gputally::history
