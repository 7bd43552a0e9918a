#include "app/query/functions.hpp"

#include <array>
#include <exception>
#include <string>

#include <sqlite3.h>

#include "app/common/time_flag.hpp"
#include "base/error.hpp"
#include "model/host_list.hpp"

namespace gputally::query {
namespace {

constexpr auto kFunctionHelp = std::to_array<FunctionHelp>({
    {.call = "time_s('2025-03-01')", .meaning = "A time in seconds, read as --since reads it"},
    {.call = "local_month(start_s)", .meaning = "2025-03, in the report's zone"},
    {.call = "local_day(start_s)", .meaning = "2025-03-15"},
    {.call = "local_time(start_s)", .meaning = "2025-03-15 08:00:04"},
    {.call = "has_node(nodes, 'gpu07')", .meaning = "Whether a host list holds that node"},
    {.call = "median(wait_s)", .meaning = "Of a group"},
    {.call = "percentile(wait_s, 90)", .meaning = "Of a group, interpolated"},
});

using Arguments = std::span<sqlite3_value*>;

std::string_view text_in(sqlite3_value* value) {
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {bytes, bytes + sqlite3_value_bytes(value)};
}

/// The first `kLength` characters of `2025-03-15 08:00:04`.
template <int kLength>
void local_text(sqlite3_context* call, Arguments arguments, const Timekeeping& times) {
  constexpr double kYear9999 = 253'370'764'800;
  if (sqlite3_value_numeric_type(arguments[0]) > SQLITE_FLOAT)
    throw Error("a local_ function takes a time in seconds", "Give it one such as start_s.");
  const double time_s = sqlite3_value_double(arguments[0]);
  if (times.clock == Clock::kRelative || time_s < 0 || time_s > kYear9999) return;
  static const TimeZone utc;
  std::string text = (times.reading.zone ? *times.reading.zone : utc).iso(time_s);
  text[text.find('T')] = ' ';
  sqlite3_result_text(call, text.data(), kLength, SQLITE_TRANSIENT);
}

void time_in_seconds(sqlite3_context* call, Arguments arguments, const Timekeeping& times) {
  const Maybe<> time_s =
      parse_time_flag("time_s", text_in(arguments[0]), times.clock, times.reading);
  if (time_s) sqlite3_result_double(call, *time_s);
}

void has_node(sqlite3_context* call, Arguments arguments, const Timekeeping& /*times*/) {
  const std::string_view wanted = text_in(arguments[1]);
  bool is_there = false;
  if (for_each_host(text_in(arguments[0]),
                    [&](std::string_view node) { is_there |= node == wanted; })) {
    sqlite3_result_int(call, is_there ? 1 : 0);
  }
}

/// A NULL gives NULL, and no exception passes through SQLite.
template <void (*kFunction)(sqlite3_context*, Arguments, const Timekeeping&)>
void guarded(sqlite3_context* call, int count, sqlite3_value** values) {
  const Arguments arguments(values, count);
  for (sqlite3_value* value : arguments) {
    if (sqlite3_value_type(value) == SQLITE_NULL) return;
  }
  try {
    kFunction(call, arguments, *static_cast<const Timekeeping*>(sqlite3_user_data(call)));
  } catch (const Error& error) {
    sqlite3_result_error(call, (error.what() + ("\n" + error.remedy())).c_str(), -1);
  } catch (const std::exception& error) {
    sqlite3_result_error(call, error.what(), -1);
  }
}

}  // namespace

std::span<const FunctionHelp> function_help() { return kFunctionHelp; }

void add_functions(const store::SqliteHandle& connection, Timekeeping& timekeeping) {
  const auto add = [&](const char* name, int arguments, auto* function) {
    connection.check(sqlite3_create_function(connection.get(), name, arguments,
                                             SQLITE_UTF8 | SQLITE_DETERMINISTIC, &timekeeping,
                                             function, nullptr, nullptr));
  };
  add("time_s", 1, guarded<time_in_seconds>);
  add("local_month", 1, guarded<local_text<7>>);
  add("local_day", 1, guarded<local_text<10>>);
  add("local_time", 1, guarded<local_text<19>>);
  add("has_node", 2, guarded<has_node>);
}

}  // namespace gputally::query
