#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/database.hpp"

/// A removal is to be made within a transaction, and gives the number of attempts that went.
namespace gputally::history {

/// Removes what was over before `before_s`.
std::int64_t prune(store::Database& database, double before_s);

/// Removes a user's attempts and all that was reported of them, and the name from inputs' paths.
std::int64_t forget(store::Database& database, std::string_view user);

/// The path with `removal_mark(path)` wherever it has the name as a word, in any letter case.
std::string path_without(std::string_view user, std::string_view path);
/// One word that tells paths apart, and by which a file is known when it comes again.
std::string removal_mark(std::string_view path);

}  // namespace gputally::history
