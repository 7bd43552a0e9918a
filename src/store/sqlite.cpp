#include "store/sqlite.hpp"

#include <utility>

#include <sqlite3.h>

#include "base/interruption.hpp"

namespace gputally::store {

void Statement::Finalizer::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Statement::Statement(const SqliteHandle& handle, std::string_view sql) : handle_(&handle) {
  sqlite3_stmt* statement = nullptr;
  handle.check(sqlite3_prepare_v2(handle.get(), sql.data(), static_cast<int>(sql.size()),
                                  &statement, nullptr));
  statement_.reset(statement);
}

void Statement::bind_null(int index) { handle_->check(sqlite3_bind_null(statement_.get(), index)); }

void Statement::bind(int index, std::int64_t whole) {
  handle_->check(sqlite3_bind_int64(statement_.get(), index, whole));
}

void Statement::bind(int index, double real) {
  handle_->check(sqlite3_bind_double(statement_.get(), index, real));
}

void Statement::bind(int index, std::string_view text) {
  handle_->check(
      sqlite3_bind_text64(statement_.get(), index, text.data(), text.size(), nullptr, SQLITE_UTF8));
}

void Statement::bind_blob(int index, std::string_view bytes) {
  // A null pointer would be bound as NULL.
  const char* data = bytes.empty() ? "" : bytes.data();
  handle_->check(sqlite3_bind_blob64(statement_.get(), index, data, bytes.size(), nullptr));
}

bool Statement::step() {
  throw_if_interrupted();
  const int code = sqlite3_step(statement_.get());
  handle_->check(code);
  return code == SQLITE_ROW;
}

void Statement::reset() { sqlite3_reset(statement_.get()); }

int Statement::column_count() const { return sqlite3_column_count(statement_.get()); }

Statement::Type Statement::type(int column) const {
  switch (sqlite3_column_type(statement_.get(), column)) {
    case SQLITE_NULL:
      return Type::kNull;
    case SQLITE_INTEGER:
      return Type::kWhole;
    case SQLITE_FLOAT:
      return Type::kReal;
    default:
      return Type::kBytes;
  }
}

std::int64_t Statement::whole(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Statement::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string_view Statement::bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(statement_.get(), column)};
}

void SqliteHandle::Closer::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

SqliteHandle::SqliteHandle(const std::string& name, int flags, Refuse refuse)
    : refuse_(std::move(refuse)) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  check(code);
}

void SqliteHandle::run_script(const std::string& script) const {
  check(sqlite3_exec(get(), script.c_str(), nullptr, nullptr, nullptr));
}

void SqliteHandle::try_script(const std::string& script) const {
  sqlite3_exec(get(), script.c_str(), nullptr, nullptr, nullptr);
}

void SqliteHandle::check(int code) const {
  if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
    refuse_(code, sqlite3_errmsg(get()));
}

}  // namespace gputally::store
