#pragma once

#include <string>
#include <vector>

#include "app/report/report_command.hpp"

namespace gputally {

/// What `gputally report WORDS...` asks for, so that Python has the same options and checks.
ReportRequest parse_report_words(const std::vector<std::string>& words);

}  // namespace gputally
