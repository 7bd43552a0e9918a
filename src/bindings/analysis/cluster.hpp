#pragma once

#include <vector>

#include "app/report/report_command.hpp"
#include "bindings/interpreter.hpp"

namespace gputally::bindings {

/// `_analysis.Request`: the command's words, parsed.
struct ParsedRequest {
  ReportRequest report;
  /// The functions that open the data frames. `report` only borrows them, so that it can be copied
  /// without the GIL.
  std::vector<nb::object> openers;
};

}  // namespace gputally::bindings
