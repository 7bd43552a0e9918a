#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/table/dialect.hpp"

namespace gputally {

using KnowsColumn = std::function<bool(std::string_view name)>;

/// A table's columns, and where its rows begin.
struct Header {
  Dialect dialect;
  /// Trimmed. A delimiter at the end of each line leaves a last, empty name.
  std::vector<std::string> names;
  /// What comes before the first row: the header, and any title or prompt above it.
  std::size_t bytes_before = 0;
  std::int64_t lines_before = 0;
};

/// The first column of that name, whatever its letter case and punctuation.
std::optional<std::size_t> column_named(const std::vector<std::string>& names,
                                        std::string_view name);

/// Finds the line, among the first of `head`, that names the most known columns, with its
/// delimiter. `delimiter` is the only one tried unless it is empty.
std::optional<Header> find_header(std::string_view head, const KnowsColumn& knows,
                                  std::string_view delimiter);

/// For a table without a header: finds the delimiter that cuts its rows into these columns.
std::optional<Header> fit_columns(std::string_view head, const std::vector<std::string>& names,
                                  std::string_view delimiter);

/// The delimiter that best cuts the first rows of an unknown table, and into how many cells.
struct TableOutline {
  Dialect dialect;
  std::vector<std::string> first_row;
};
std::optional<TableOutline> outline_table(std::string_view head);

}  // namespace gputally
