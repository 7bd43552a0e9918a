#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/maybe.hpp"
#include "store/sqlite.hpp"

/// gputally's state in SQLite. Every failure is an `Error` that names the file.
namespace gputally::store {

/// Bytes that are no text. They are read back by `Value::text` or `Statement::bytes`.
struct Blob {
  std::string bytes;
};

/// What is bound to a `?`, or read from a column. A missing number is NULL.
class Value {
 public:
  using Data = std::variant<std::monostate, std::int64_t, double, std::string, Blob>;

  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): parameters are written as plain lists of values
  template <std::integral Whole>
  Value(Whole number) : data_(static_cast<std::int64_t>(number)) {}
  Value(double number) : Value(Maybe<>(number)) {}
  Value(Maybe<> number) : data_(number ? Data(*number) : Data()) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(Blob blob) : data_(std::move(blob)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const Data& data() const { return data_; }
  [[nodiscard]] bool is_null() const { return data_.index() == 0; }

  /// Each throws `Error` if the value is of another kind, as it may be in an edited file.
  [[nodiscard]] std::int64_t whole() const;
  [[nodiscard]] Maybe<> number() const;
  [[nodiscard]] const std::string& text() const;

 private:
  Data data_;
};

using Row = std::vector<Value>;
using Parameters = std::initializer_list<Value>;

/// One feature's tables. Several schemas may share a file, each with a version of its own.
struct Schema {
  std::string_view name;
  /// The script at index N takes version N to N + 1. One that was released never changes.
  std::span<const std::string_view> migrations;
  /// What messages call such a file.
  std::string_view kind = "state file";
  /// If not, a file that holds only other schemas is refused.
  bool shares_file = true;
};

/// How the processes that use one file keep out of each other's way.
enum class Sharing : std::uint8_t {
  kLog,      ///< A write-ahead log on a local disk, with which no reader waits.
  kJournal,  ///< Locks and a rollback journal, with which a reader need write nothing.
  kNone,     ///< No locks and no syncing, for a file that nobody else changes or sees changed.
};

struct OpenOptions {
  /// Otherwise a missing file is an error.
  bool creates = true;
  /// A commit always outlives the process. With this it outlives a power cut too, and waits for
  /// the disk.
  bool syncs = false;
  /// For other processes to finish writing.
  double patience_s = 60;
  Sharing sharing = Sharing::kLog;
  /// Then it sees the file as it was on opening, and with `kJournal` writers wait until it closes.
  bool is_read_only = false;
  /// For messages, in place of the path.
  std::string name;
};

/// One connection, for one thread at a time. Any number of processes may open the same file.
class Database {
 public:
  /// An empty path gives a private database in memory. A new file is private to its owner. A file
  /// that is not gputally's, or holds a newer version of `schema`, is refused untouched.
  Database(const std::string& path, const Schema& schema, const OpenOptions& options = {});
  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  [[nodiscard]] const std::string& path() const;

  /// Runs one statement, and gives the number of rows that it changed. `sql` is compiled once, so
  /// it must be a constant, with every value a parameter.
  std::int64_t execute(std::string_view sql, Parameters parameters = {});
  [[nodiscard]] std::vector<Row> query(std::string_view sql, Parameters parameters = {});
  /// For more rows than should be held. `visit` may run any statement but this one.
  void for_each_row(std::string_view sql, Parameters parameters,
                    const std::function<void(const Statement&)>& visit);
  /// For statements of the caller's own, which must end before the database does.
  [[nodiscard]] const SqliteHandle& handle() const;

  /// Runs `work` as the file's only writer. If it throws, nothing has changed. Inside another
  /// transaction it becomes a part of that one.
  void transaction(const std::function<void()>& work);

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

/// False for NFS, Lustre, GPFS and whatever else is not known to be one host's own.
bool is_on_local_disk(const std::string& path);

}  // namespace gputally::store
