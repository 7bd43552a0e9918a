#include "app/query/reading_statement.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include "app/query/sql_mistakes.hpp"
#include "app/query/sql_pitfalls.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally::query {
namespace {

/// They load code, or change the connection.
constexpr auto kRefusedFunctions =
    std::to_array<std::string_view>({"load_extension", "fts3_tokenizer", "icu_load_collation"});

Value value_at(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, column);
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const void* data = sqlite3_column_blob(statement, column);
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement, column));
  if (type == SQLITE_TEXT) return to_clean_utf8({static_cast<const char*>(data), size});
  return fmt::format("x'{:02x}'",
                     fmt::join(std::span(static_cast<const unsigned char*>(data), size), ""));
}

}  // namespace

void ReadingStatement::Release::operator()(sqlite3* connection) const {
  sqlite3_set_authorizer(connection, nullptr, nullptr);
}

void ReadingStatement::Release::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

int ReadingStatement::authorise(void* self, int action, const char* first, const char* second,
                                const char* /*database*/, const char* /*view*/) {
  auto& statement = *static_cast<ReadingStatement*>(self);
  if (action == SQLITE_READ) {
    statement.tables_.emplace(first);
    statement.columns_.insert(fmt::format("{}.{}", first, second));
  }
  const bool is_allowed =
      action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ||
      (action == SQLITE_FUNCTION && std::ranges::count(kRefusedFunctions, second) == 0);
  statement.was_denied_ |= !is_allowed;
  return is_allowed ? SQLITE_OK : SQLITE_DENY;
}

ReadingStatement::ReadingStatement(const store::SqliteHandle& connection, std::string sql)
    : connection_(connection), sql_(std::move(sql)), authorised_(connection.get()) {
  refuse_pitfalls(sql_);
  sqlite3* handle = connection.get();
  // Otherwise a misspelt "name" would be taken for a text.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_set_authorizer(handle, authorise, this);

  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v2(handle, sql_.c_str(), -1, &statement, nullptr);
  statement_.reset(statement);
  const std::string_view message = sqlite3_errmsg(handle);
  if (was_denied_ || message.starts_with("cannot modify")) refuse_change();
  if (code != SQLITE_OK) {
    const int place = sqlite3_error_offset(handle);
    refuse_as_sqlite_does(sql_, place < 0 ? std::nullopt : std::optional<std::size_t>(place),
                          message);
  }
  if (!statement_) throw UsageError("the SQL is empty", "Try 'SELECT * FROM jobs LIMIT 5'.");
  // The authorizer is not asked about a VACUUM until it runs.
  if (sqlite3_stmt_readonly(statement) == 0 || sqlite3_column_count(statement) == 0)
    refuse_change();
  if (sqlite3_bind_parameter_count(statement) > 0)
    refuse_sql(sql_, {}, "a parameter would be NULL", "Write its value in its place.");
}

void ReadingStatement::refuse_change() const {
  refuse_sql(sql_, {}, "a query can only read",
             "Give one SELECT. It cannot write, attach a file, use a PRAGMA or load an extension.");
}

bool ReadingStatement::may_read(std::string_view view, std::string_view column) const {
  // The authorizer is not told of the columns by which USING and NATURAL join.
  const std::string sql = lower(sql_);
  return columns_.contains(fmt::format("{}.{}", view, column)) || contains(sql, column) ||
         contains(sql, "natural");
}

std::vector<std::string> ReadingStatement::column_names() const {
  std::vector<std::string> given;
  given.reserve(sqlite3_column_count(statement_.get()));
  for (int column = 0; column < sqlite3_column_count(statement_.get()); ++column)
    given.push_back(to_clean_utf8(sqlite3_column_name(statement_.get(), column)));
  std::set<std::string> taken(given.begin(), given.end());
  std::set<std::string> seen;
  for (std::string& name : given) {
    if (seen.insert(name).second) continue;
    int number = 2;
    while (!taken.insert(fmt::format("{}_{}", name, number)).second) ++number;
    name += fmt::format("_{}", number);
  }
  return given;
}

bool ReadingStatement::next_row(std::vector<Value>& row) {
  const int code = sqlite3_step(statement_.get());
  if (code == SQLITE_DONE) return false;
  if (was_denied_) refuse_change();
  if (code == SQLITE_ERROR || code == SQLITE_TOOBIG || code == SQLITE_MISMATCH) {
    throw Error(fmt::format("the SQL failed: {}", sqlite3_errmsg(connection_.get())),
                has_given_rows_ ? "Any rows that were printed are not the whole result."
                                : "No row was printed.");
  }
  if (code == SQLITE_FULL) {
    throw Error("there is no room for the rows that the SQL sorts",
                "Set TMPDIR to a folder with more.");
  }
  connection_.check(code);
  has_given_rows_ = true;
  row.clear();
  for (int column = 0; column < sqlite3_column_count(statement_.get()); ++column)
    row.push_back(value_at(statement_.get(), column));
  return true;
}

}  // namespace gputally::query
