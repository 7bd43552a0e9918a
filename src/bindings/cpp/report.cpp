#include <gputally/report.hpp>

#include "app/report/report_command.hpp"
#include "cli/report_words.hpp"
#include "report/render.hpp"

namespace gputally {

Report::Report(const std::vector<std::string>& arguments)
    : document_(std::make_shared<Document>(report_and_write(parse_report_words(arguments)))) {}

std::string Report::text() const {
  return render_warnings(*document_, {}) + render_text(*document_, {});
}

std::string Report::json() const { return render_json(*document_); }

std::string Report::html() const { return render_html(*document_); }

}  // namespace gputally
