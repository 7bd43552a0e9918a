#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "base/maybe.hpp"

/// Jobs and their use as plain rows, so that SQL and data frames have the same columns.
/// docs/query.md lists them. A column that was released keeps its name, type and meaning.
namespace gputally::rows {

enum class Type : std::uint8_t {
  kText,
  kWhole,
  kFlag,  ///< Held as the whole number 0 or 1.
  kReal,
  kTime,  ///< Held as real seconds on the job table's clock.
};

/// The default is "unknown". A text lasts as long as whatever its row points to.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string_view>;

inline Cell real_cell(Maybe<> number) { return number ? Cell(*number) : Cell(); }
inline Cell text_cell(std::string_view text) { return text.empty() ? Cell() : Cell(text); }

struct Heading {
  std::string_view name;
  Type type;
  std::string_view meaning;
};

template <typename Row>
struct Column {
  constexpr Column(std::string_view name, Type type, std::string_view meaning,
                   Cell (*cell_of)(const Row&))
      : heading{.name = name, .type = type, .meaning = meaning}, of(cell_of) {}

  Heading heading;
  Cell (*of)(const Row&);
};

}  // namespace gputally::rows
