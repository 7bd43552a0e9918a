#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "app/common/output.hpp"
#include "model/notice.hpp"

/// The outputs of a command that wraps a job, whose log and exit status they must leave alone.
namespace gputally {

/// Writes the page, the tables and the JSON that are asked for. One that fails, or that takes over
/// `wait_s`, becomes a warning in `document`, and so in the later ones.
void write_job_outputs(Document& document, const OutputRequest& output,
                       const std::string& summary_path, double wait_s);

/// What follows the job's own output on standard error.
std::string closing_text(const Document& document, Terminal terminal, bool only_warnings);

/// A warning that says `consequence`, and then why.
Notice failure_notice(const char* id, std::string_view consequence, const std::exception& error);

}  // namespace gputally
