#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "report/document.hpp"
#include "store/sqlite.hpp"

namespace gputally::query {

/// A user's statement, which can only read. While it lasts, so can nothing else on its connection.
class ReadingStatement {
 public:
  /// Throws a `UsageError` if `sql` has a mistake, or is anything but one statement that reads.
  ReadingStatement(const store::SqliteHandle& connection, std::string sql);
  ReadingStatement(const ReadingStatement&) = delete;
  ReadingStatement& operator=(const ReadingStatement&) = delete;
  ~ReadingStatement() = default;

  [[nodiscard]] bool reads(const std::string& table) const { return tables_.contains(table); }
  /// It may be true of a column that the statement does not read, but never false of one it does.
  [[nodiscard]] bool may_read(std::string_view view, std::string_view column) const;
  /// All differ: a second `user` is `user_2`.
  [[nodiscard]] std::vector<std::string> column_names() const;

  /// False after the last. Texts are clean UTF-8, and a blob is the text `x'00ff'`.
  bool next_row(std::vector<Value>& row);

 private:
  struct Release {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  static int authorise(void* self, int action, const char* first, const char* second,
                       const char* database, const char* view);
  [[noreturn]] void refuse_change() const;

  const store::SqliteHandle& connection_;
  std::string sql_;
  std::set<std::string> tables_;
  /// As `view.column`.
  std::set<std::string> columns_;
  bool has_given_rows_ = false;
  bool was_denied_ = false;
  std::unique_ptr<sqlite3, Release> authorised_;
  std::unique_ptr<sqlite3_stmt, Release> statement_;
};

}  // namespace gputally::query
