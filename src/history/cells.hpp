#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/maybe.hpp"
#include "base/symbols.hpp"
#include "base/text.hpp"
#include "store/database.hpp"

namespace gputally::history {

/// NULL for an empty text.
inline store::Value text_or_null(std::string_view text) {
  return text.empty() ? store::Value() : store::Value(text);
}

/// Takes a row's cells from left to right.
class CellReader {
 public:
  explicit CellReader(const store::Statement& row) : row_(row) {}

  [[nodiscard]] bool is_null() const { return row_.type(next_) == store::Statement::Type::kNull; }

  std::int64_t whole() { return row_.whole(next_++); }
  bool flag() { return whole() != 0; }
  Maybe<> number() {
    const Maybe<> value = is_null() ? Maybe<>{} : row_.real(next_);
    ++next_;
    return value;
  }
  Maybe<float> small_number() {
    const Maybe<> value = number();
    return value ? static_cast<float>(*value) : Maybe<float>{};
  }
  /// Clean UTF-8, even if the file was edited. It lasts until the next cell is taken.
  std::string_view view() {
    const std::string_view bytes = row_.bytes(next_++);
    if (std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) return bytes;
    return cleaned_ = to_clean_utf8(bytes);
  }
  std::string text() { return std::string(view()); }

 private:
  const store::Statement& row_;
  int next_ = 0;
  std::string cleaned_;
};

/// Binds a statement's parameters from left to right, copying no text, and runs it.
class CellWriter {
 public:
  CellWriter(store::Database& database, std::string_view sql)
      : statement_(database.handle(), sql) {}

  void null() { statement_.bind_null(++bound_); }
  void whole(std::int64_t value) { statement_.bind(++bound_, value); }
  void flag(bool value) { whole(value ? 1 : 0); }
  void number(Maybe<> value) { value ? statement_.bind(++bound_, *value) : null(); }
  void text(std::string_view value) { value.empty() ? null() : statement_.bind(++bound_, value); }
  void write() {
    statement_.step();
    statement_.reset();
    bound_ = 0;
  }

 private:
  store::Statement statement_;
  int bound_ = 0;
};

}  // namespace gputally::history
