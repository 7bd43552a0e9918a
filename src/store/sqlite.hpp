#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

/// SQLite's handles with owners: the ground under gputally's own files and other programs' too.
namespace gputally::store {

class SqliteHandle;

/// A compiled statement, and the row at which it stands. Parameters count from 1, columns from 0.
class Statement {
 public:
  enum class Type : std::uint8_t { kNull, kWhole, kReal, kBytes };

  Statement(const SqliteHandle& handle, std::string_view sql);

  void bind_null(int index);
  void bind(int index, std::int64_t whole);
  void bind(int index, double real);
  /// `text` must last until the last step.
  void bind(int index, std::string_view text);
  /// So must `bytes`.
  void bind_blob(int index, std::string_view bytes);

  /// Moves to the next row, and says whether there is one.
  bool step();
  void reset();

  [[nodiscard]] int column_count() const;
  [[nodiscard]] Type type(int column) const;
  [[nodiscard]] std::int64_t whole(int column) const;
  [[nodiscard]] double real(int column) const;
  /// A text or a blob, which lasts until the next step.
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  struct Finalizer {
    void operator()(sqlite3_stmt* statement) const;
  };

  const SqliteHandle* handle_;
  std::unique_ptr<sqlite3_stmt, Finalizer> statement_;
};

/// One connection, for one thread at a time. It must outlive its statements.
class SqliteHandle {
 public:
  /// Throws the error that suits the owner, given SQLite's code and message.
  using Refuse = std::function<void(int code, std::string_view message)>;

  /// `name` and `flags` are as for `sqlite3_open_v2`.
  SqliteHandle(const std::string& name, int flags, Refuse refuse);
  SqliteHandle(const SqliteHandle&) = delete;
  SqliteHandle& operator=(const SqliteHandle&) = delete;
  ~SqliteHandle() = default;

  [[nodiscard]] sqlite3* get() const { return handle_.get(); }

  void run_script(const std::string& script) const;
  /// For a script whose failure is of no interest.
  void try_script(const std::string& script) const;
  /// Refuses if `code` is a failure.
  void check(int code) const;

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
  };

  Refuse refuse_;
  std::unique_ptr<sqlite3, Closer> handle_;
};

}  // namespace gputally::store
