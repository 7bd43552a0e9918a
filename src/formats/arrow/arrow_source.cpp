#include "formats/arrow/arrow_source.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/arrow/arrow_cells.hpp"
#include "formats/table/dialect.hpp"

namespace gputally::arrow {
namespace {

struct SourceColumn {
  std::int64_t child = 0;
  std::string name;
  bool is_timestamp = false;
  WriteCell write;
};

/// pandas stores a period as a count of days, minutes or the like, which would pass for seconds.
bool is_pandas_period(const Schema& type) {
  const char* next = type.metadata;
  if (next == nullptr) return false;
  const auto take_count = [&] {
    std::int32_t count = 0;
    std::memcpy(&count, next, sizeof count);
    next += sizeof count;
    return count;
  };
  for (std::int32_t texts = 2 * take_count(); texts > 0; --texts) {
    const std::int32_t size = take_count();
    if (std::string_view(next, size) == "pandas.period") return true;
    next += size;
  }
  return false;
}

std::vector<SourceColumn> columns_of(const Schema& table) {
  if (std::string_view(table.format) != "+s")
    throw WrongKindOfInput("this is one column, and no table", "Give the whole data frame.");
  std::vector<SourceColumn> columns;
  for (std::int64_t child = 0; child < table.n_children; ++child) {
    const Schema& type = *table.children[child];
    if (is_pandas_period(type)) continue;
    SourceColumn column{.child = child,
                        .name = type.name == nullptr ? "" : type.name,
                        .is_timestamp = std::string_view(type.format).starts_with("ts"),
                        .write = cell_writer(type)};
    // An index without a name, as pandas passes it on and saves it.
    const bool is_index = column.name.starts_with("__index_level_");
    if (is_index) column.name = "time";
    if (column.write && (!is_index || column.is_timestamp)) columns.push_back(std::move(column));
  }
  if (columns.empty())
    throw WrongKindOfInput("the table has no column of plain values", "Unnest its columns.");
  // pandas puts an index last, but a table with a column for each GPU must begin with its times.
  if (std::ranges::find_if(columns, &SourceColumn::is_timestamp) == columns.end() - 1)
    std::ranges::rotate(columns, columns.end() - 1);
  return columns;
}

class CsvOfBatches : public ByteSource {
 public:
  explicit CsvOfBatches(Owned<Stream> stream) : stream_(std::move(stream)) {
    Owned<Schema> schema;
    check(stream_->get_schema(stream_.get(), schema.get()));
    columns_ = columns_of(*schema.get());
    for (const SourceColumn& column : columns_) text_ += csv_quoted(column.name) + ',';
    text_.back() = '\n';
  }

  std::size_t read(std::span<char> buffer) override {
    while (text_.size() < buffer.size() && has_row()) write_row();
    const std::size_t count = text_.copy(buffer.data(), buffer.size());
    text_.erase(0, count);
    return count;
  }

 private:
  /// Part of a table would give figures that look right and are not.
  void check(int status) {
    if (status == 0) return;
    const char* message = stream_->get_last_error(stream_.get());
    throw InputError(
        fmt::format("its rows could not be had: {}",
                    excerpt(message == nullptr ? "no reason was given" : message, 300)),
        "Mend the query or the reader that makes them.");
  }

  bool has_row() {
    while (row_ == batch_->length && !has_ended_) {
      batch_ = {};
      row_ = 0;
      check(stream_->get_next(stream_.get(), batch_.get()));
      has_ended_ = batch_->release == nullptr;
    }
    return !has_ended_;
  }

  void write_row() {
    const auto needs_quotes = [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r'; };
    for (const SourceColumn& column : columns_) {
      const std::size_t begin = text_.size();
      column.write(*batch_->children[column.child], batch_->offset + row_, text_);
      if (const auto cell = std::string_view(text_).substr(begin);
          std::ranges::any_of(cell, needs_quotes)) {
        text_.replace(begin, cell.size(), csv_quoted(cell));
      }
      text_ += ',';
    }
    text_.back() = '\n';
    ++row_;
  }

  Owned<Stream> stream_;
  std::vector<SourceColumn> columns_;
  Owned<Array> batch_;
  std::int64_t row_ = 0;
  bool has_ended_ = false;
  std::string text_;
};

}  // namespace

std::unique_ptr<ByteSource> as_csv(Owned<Stream> stream) {
  return std::make_unique<CsvOfBatches>(std::move(stream));
}

}  // namespace gputally::arrow
