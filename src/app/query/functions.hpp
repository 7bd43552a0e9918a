#pragma once

#include <span>
#include <string_view>

#include "model/job_table.hpp"
#include "model/read_options.hpp"
#include "store/sqlite.hpp"

namespace gputally::query {

/// What the functions on times go by.
struct Timekeeping {
  ReadOptions reading;
  Clock clock = Clock::kUnix;
};

struct FunctionHelp {
  std::string_view call;
  std::string_view meaning;
};

/// Ours, and the two of SQLite's that few know of.
std::span<const FunctionHelp> function_help();

/// `timekeeping` must outlive the connection's statements.
void add_functions(const store::SqliteHandle& connection, Timekeeping& timekeeping);

}  // namespace gputally::query
