#include "app/measuring/job_outputs.hpp"

#include <cerrno>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/file_faults.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "launch/background.hpp"
#include "launch/descriptor.hpp"

namespace gputally {
namespace {

/// A stream may lead to the job's log, which must be added to and not replaced.
void write_file_or_stream(const std::string& path, std::string_view bytes) {
  const auto stream = launch::descriptor_named(path);
  if (!stream) {
    write_file(path, bytes);
  } else if (!launch::write_all(*stream, bytes)) {
    const FileFault fault = writing_fault(path, errno);
    throw Error(fmt::format("cannot write {}: {}", path, fault.cause), fault.remedy);
  }
}

void write_page(const std::string& path, const Document& document) {
  write_file_or_stream(path, render_html(document));
}

void write_json(const std::string& path, const Document& document) {
  write_file_or_stream(path, render_json(document));
}

void write_tables(const std::string& folder, const Document& document) {
  write_outputs(document, {.tables_folder = folder});
}

}  // namespace

void write_job_outputs(Document& document, const OutputRequest& output,
                       const std::string& summary_path, double wait_s) {
  const auto attempt = [&](const std::string& path, auto write_to) {
    if (path.empty()) return;
    try {
      launch::result_within(wait_s, path, [path, write_to, document] { write_to(path, document); });
    } catch (const std::exception& error) {
      document.notices.push_back(failure_notice("output-unwritten", "An output is missing", error));
    }
  };
  attempt(output.html_path, write_page);
  attempt(output.tables_folder, write_tables);
  attempt(summary_path, write_json);
  if (output.json && summary_path != "-") attempt("-", write_json);
}

std::string closing_text(const Document& document, Terminal terminal, bool only_warnings) {
  std::string warnings = render_warnings(document, terminal);
  if (only_warnings) return warnings;
  return fmt::format("\n{}{}", render_text(document, terminal), warnings);
}

Notice failure_notice(const char* id, std::string_view consequence, const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  return {.id = id,
          .level = Notice::Level::kWarning,
          .text = fmt::format("{}: {}.", consequence, to_clean_utf8(error.what())),
          .remedy = known == nullptr ? "" : known->remedy()};
}

}  // namespace gputally
