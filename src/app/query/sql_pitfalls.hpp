#pragma once

#include <string_view>

namespace gputally::query {

/// Refuses a second statement, and what SQLite would take in silence for something else, such as
/// the job id `123_4` for the number 1234. docs/query.md lists them.
void refuse_pitfalls(std::string_view sql);

}  // namespace gputally::query
