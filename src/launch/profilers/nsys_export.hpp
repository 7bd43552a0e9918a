#pragma once

#include <string>

namespace gputally::launch {

/// Writes the timeline of an `.nsys-rep` or `.qdrep` file as SQLite, whole or not at all. Throws
/// `Error`, with the remedy, if there is no nsys or it refuses the report.
void export_nsys_report(const std::string& report, const std::string& database);

}  // namespace gputally::launch
