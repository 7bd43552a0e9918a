#include "store/database.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sqlite3.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/file_faults.hpp"
#include "store/sqlite.hpp"

namespace gputally::store {
namespace {

/// "GPUT", in the file's header.
constexpr std::int64_t kApplicationId = 0x47505554;

struct Resetter {
  void operator()(Statement* statement) const { statement->reset(); }
};

[[noreturn]] void refuse_kind(std::string_view expected) {
  throw Error(fmt::format("the state file holds something else where {} should be", expected),
              "It was changed by hand or damaged. Restore it from a copy, or start a new one.");
}

std::string remedy_for(int code, std::string_view kind) {
  switch (code) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return "Another process keeps it locked. Try again when that has ended.";
    case SQLITE_NOTADB:
      return fmt::format("Name a {} of gputally's, or one that does not exist yet.", kind);
    case SQLITE_CORRUPT:
      return "Restore it from a copy, or start a new one.";
    case SQLITE_FULL:
      return "Make room on its disk.";
    case SQLITE_IOERR:
      return "Check its disk, your quota and the limit on a file's size, and try again.";
    default:
      return "Check that you may write to the file and its folder.";
  }
}

/// Never opens a file that exists: closing it would drop this process's locks on it.
void create_privately(const std::string& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor >= 0) {
    close(descriptor);
  } else if (errno != EEXIST) {
    const FileFault fault = writing_fault(path, errno);
    throw Error(fmt::format("cannot create {}: {}", path, fault.cause), fault.remedy);
  }
}

/// The URI by which SQLite opens the file, which is made first if need be.
std::string prepared_file(const std::string& path, const Schema& schema,
                          const OpenOptions& options) {
  if (path.empty()) return ":memory:";
  if (options.creates && !options.is_read_only) create_privately(path);
  std::error_code failure;
  const bool is_file = std::filesystem::is_regular_file(path, failure);
  if (failure == std::errc::permission_denied || (is_file && access(path.c_str(), R_OK) != 0))
    throw Error(fmt::format("you may not read {}", path), "Ask its owner for permission.");
  if (!is_file) {
    const int error = std::filesystem::is_directory(path, failure) ? EISDIR : failure.value();
    const FileFault fault = reading_fault(path, error == 0 ? EINVAL : error);
    throw Error(fmt::format("there is no {} at {}: {}", schema.kind, path, fault.cause),
                fault.remedy);
  }
  std::string uri = "file://";
  for (const char c : std::filesystem::absolute(path).string())
    uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:X}", int{c}) : std::string(1, c);
  return options.sharing == Sharing::kNone ? uri + "?vfs=unix-none" : uri;
}

void bind_value(Statement& statement, int index, const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value.data())) {
    statement.bind(index, *whole);
  } else if (const auto* number = std::get_if<double>(&value.data())) {
    statement.bind(index, *number);
  } else if (const auto* text = std::get_if<std::string>(&value.data())) {
    statement.bind(index, *text);
  } else if (const auto* blob = std::get_if<Blob>(&value.data())) {
    statement.bind_blob(index, blob->bytes);
  } else {
    statement.bind_null(index);
  }
}

Value column(const Statement& statement, int index) {
  switch (statement.type(index)) {
    case Statement::Type::kNull:
      return {};
    case Statement::Type::kWhole:
      return statement.whole(index);
    case Statement::Type::kReal:
      return statement.real(index);
    default:
      return statement.bytes(index);
  }
}

}  // namespace

bool is_on_local_disk(const std::string& path) {
  constexpr std::int64_t kZfs = 0x2FC12FC1;
  constexpr std::array<std::int64_t, 7> kLocal = {EXT4_SUPER_MAGIC,
                                                  XFS_SUPER_MAGIC,
                                                  BTRFS_SUPER_MAGIC,
                                                  TMPFS_MAGIC,
                                                  OVERLAYFS_SUPER_MAGIC,
                                                  F2FS_SUPER_MAGIC,
                                                  kZfs};
  struct statfs disk{};
  return statfs(path.c_str(), &disk) == 0 && std::ranges::count(kLocal, disk.f_type) > 0;
}

std::int64_t Value::whole() const {
  if (const auto* number = std::get_if<std::int64_t>(&data_)) return *number;
  refuse_kind("a whole number");
}

Maybe<> Value::number() const {
  if (is_null()) return {};
  if (const auto* number = std::get_if<double>(&data_)) return *number;
  return static_cast<double>(whole());
}

const std::string& Value::text() const {
  if (const auto* text = std::get_if<std::string>(&data_)) return *text;
  refuse_kind("text");
}

class Database::Connection {
 public:
  Connection(const std::string& path, const Schema& schema, const OpenOptions& options)
      : path_(options.name.empty() ? path : options.name),
        kind_(schema.kind),
        handle_(prepared_file(path, schema, options),
                SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                    (options.is_read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE),
                [this](int code, std::string_view message) { refuse(code, message); }) {
    if (has_foreign_header()) refuse_as_foreign();
    sqlite3_busy_timeout(handle_.get(), static_cast<int>(options.patience_s * 1000));
    handle_.run_script("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF");
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const SqliteHandle& handle() const { return handle_; }
  [[nodiscard]] std::int64_t changes() const { return sqlite3_changes64(handle_.get()); }

  void visit_rows(std::string_view sql, Parameters parameters,
                  const std::function<void(const Statement&)>& visit) {
    const std::unique_ptr<Statement, Resetter> statement(&compiled(sql));
    for (int index = 1; const Value& value : parameters) bind_value(*statement, index++, value);
    while (statement->step()) visit(*statement);
  }

  std::vector<Row> run(std::string_view sql, Parameters parameters = {}) {
    std::vector<Row> rows;
    visit_rows(sql, parameters, [&](const Statement& statement) {
      Row& row = rows.emplace_back();
      for (int index = 0; index < statement.column_count(); ++index)
        row.push_back(column(statement, index));
    });
    return rows;
  }

  /// Holds the file still from here on. False if a writer died and left its work to be undone.
  bool begin_reading() {
    handle_.try_script("BEGIN; SELECT count(*) FROM sqlite_schema");
    const int code = sqlite3_extended_errcode(handle_.get());
    if (code == SQLITE_READONLY_ROLLBACK) return false;
    handle_.check(sqlite3_errcode(handle_.get()));
    return true;
  }

  void transaction(const std::function<void()>& work) {
    const bool is_inner = sqlite3_get_autocommit(handle_.get()) == 0;
    run(is_inner ? "SAVEPOINT part" : "BEGIN IMMEDIATE");
    try {
      work();
      run(is_inner ? "RELEASE part" : "COMMIT");
    } catch (...) {
      // After some failures SQLite has rolled back already, so this one's is of no interest.
      handle_.try_script(is_inner ? "ROLLBACK TO part; RELEASE part" : "ROLLBACK");
      throw;
    }
  }

  void choose_journal(const OpenOptions& options) {
    if (path_.empty()) return;
    if (options.sharing == Sharing::kNone) {
      handle_.run_script("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
      return;
    }
    // A write-ahead log needs memory that all users of the file share, which no two hosts do.
    const bool wants_log = options.sharing == Sharing::kLog && is_on_local_disk(path_);
    // This fails without waiting while others use the file, and then their mode serves.
    handle_.try_script(wants_log ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE");
    const bool has_log = run("PRAGMA journal_mode")[0][0].text() == "wal";
    handle_.run_script(has_log && !options.syncs ? "PRAGMA synchronous = NORMAL"
                                                 : "PRAGMA synchronous = FULL");
  }

  /// Throws if the file is another program's, or newer than `schema`.
  std::size_t version_of(const Schema& schema) {
    const Row header =
        run("SELECT application_id, (SELECT count(*) FROM sqlite_schema) "
            "FROM pragma_application_id")[0];
    if (header[0].whole() == 0 && header[1].whole() == 0) return 0;
    if (header[0].whole() != kApplicationId) refuse_as_foreign();
    const auto rows = run("SELECT version FROM schemas WHERE name = ?", {schema.name});
    if (rows.empty() && !schema.shares_file)
      throw Error(fmt::format("{} is one of gputally's files, but no {}", path_, kind_),
                  remedy_for(SQLITE_NOTADB, kind_));
    const auto version = rows.empty() ? 0 : static_cast<std::size_t>(rows[0][0].whole());
    if (version > schema.migrations.size())
      throw Error(
          fmt::format("{} holds version {} of the {} state, and this gputally knows up to {}",
                      path_, version, schema.name, schema.migrations.size()),
          "Use a newer gputally. The file has not been changed.");
    return version;
  }

  void migrate(const Schema& schema) {
    transaction([&] {
      // Another process may have got here first.
      const std::size_t version = version_of(schema);
      handle_.run_script(
          fmt::format("PRAGMA application_id = {}; CREATE TABLE IF NOT EXISTS schemas "
                      "(name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
                      kApplicationId));
      for (const std::string_view script : schema.migrations.subspan(version))
        handle_.run_script(std::string(script));
      run("REPLACE INTO schemas VALUES (?, ?)", {schema.name, schema.migrations.size()});
    });
  }

 private:
  /// Looks at the bare bytes, since any statement would first play back the file's journal.
  [[nodiscard]] bool has_foreign_header() const {
    constexpr std::size_t kSchemaChangesAt = 40;
    constexpr std::size_t kApplicationIdAt = 68;
    sqlite3_file* file = nullptr;
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER,
                         static_cast<void*>(&file));
    std::array<char, 100> bytes{};
    if (file == nullptr || file->pMethods == nullptr ||
        file->pMethods->xRead(file, bytes.data(), bytes.size(), 0) != SQLITE_OK)
      return false;
    const std::string_view header(bytes.data(), bytes.size());
    const auto is_set = [&](std::size_t at) {
      return header.substr(at, 4).find_first_not_of('\0') != std::string_view::npos;
    };
    return header.starts_with("SQLite format 3") && header.substr(kApplicationIdAt, 4) != "GPUT" &&
           (is_set(kApplicationIdAt) || is_set(kSchemaChangesAt));
  }

  [[noreturn]] void refuse_as_foreign() const {
    throw Error(fmt::format("{} is another program's database", path_),
                remedy_for(SQLITE_NOTADB, kind_));
  }

  [[noreturn]] void refuse(int code, std::string_view message) const {
    throw Error(
        fmt::format("cannot use {}: {}", path_.empty() ? "the state in memory" : path_, message),
        remedy_for(code, kind_));
  }

  Statement& compiled(std::string_view sql) {
    if (const auto known = statements_.find(sql); known != statements_.end()) return known->second;
    return statements_.try_emplace(std::string(sql), handle_, sql).first->second;
  }

  std::string path_;
  std::string kind_;
  SqliteHandle handle_;
  std::map<std::string, Statement, std::less<>> statements_;
};

Database::Database(const std::string& path, const Schema& schema, const OpenOptions& options)
    : connection_(std::make_unique<Connection>(path, schema, options)) {
  if (options.is_read_only && !connection_->begin_reading()) {
    OpenOptions writing = options;
    writing.is_read_only = false;
    if (!Connection(path, schema, writing).begin_reading()) {
      throw Error(fmt::format("a change to {} was cut off, and you may not undo it", path),
                  "Nothing is lost. Any command that its owner runs on it undoes the change.");
    }
    connection_ = std::make_unique<Connection>(path, schema, options);
    connection_->begin_reading();
  }
  const std::size_t version = connection_->version_of(schema);
  if (options.is_read_only) {
    if (version == schema.migrations.size()) return;
    throw Error(fmt::format("{} {}", path, version == 0 ? "is empty" : "is of an older version"),
                "It can be read once gputally has written to it.");
  }
  connection_->choose_journal(options);
  if (version != schema.migrations.size()) connection_->migrate(schema);
}

Database::Database(Database&&) noexcept = default;
Database& Database::operator=(Database&&) noexcept = default;
Database::~Database() = default;

const std::string& Database::path() const { return connection_->path(); }

std::int64_t Database::execute(std::string_view sql, Parameters parameters) {
  connection_->run(sql, parameters);
  return connection_->changes();
}

std::vector<Row> Database::query(std::string_view sql, Parameters parameters) {
  return connection_->run(sql, parameters);
}

void Database::for_each_row(std::string_view sql, Parameters parameters,
                            const std::function<void(const Statement&)>& visit) {
  connection_->visit_rows(sql, parameters, visit);
}

const SqliteHandle& Database::handle() const { return connection_->handle(); }

void Database::transaction(const std::function<void()>& work) { connection_->transaction(work); }

}  // namespace gputally::store
