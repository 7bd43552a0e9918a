#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "report/document.hpp"

namespace gputally::query {

enum class Format : std::uint8_t { kTable, kCsv, kJson };

struct Result {
  std::vector<std::string> columns;
  /// False after the last.
  std::function<bool(std::vector<Value>&)> next_row;
  bool simulated = false;
};

/// To standard output, as the rows come, so that memory does not follow their number.
void write_result(const Result& result, Format format);

}  // namespace gputally::query
