#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace gputally::query {

/// Throws a `UsageError` that shows the place, which counts in bytes, if there is one.
[[noreturn]] void refuse_sql(std::string_view sql, std::optional<std::size_t> place,
                             std::string_view cause, std::string_view remedy);

/// The same for a message of SQLite's, with the names that may have been meant.
[[noreturn]] void refuse_as_sqlite_does(std::string_view sql, std::optional<std::size_t> place,
                                        std::string_view message);

}  // namespace gputally::query
