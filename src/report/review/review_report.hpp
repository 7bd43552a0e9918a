#pragma once

#include <string>

#include "analysis/review/review.hpp"
#include "report/document.hpp"
#include "report/render.hpp"

namespace gputally::review {

/// With no inputs or notices yet.
Document review_report(const Review& review, const JobTable& table, const Site& site,
                       const TimeZone& zone);

/// One screen, which ends with lines that can be pasted into a batch script as they stand.
std::string render_screen(const Review& review, Document document, Terminal terminal);

/// A few lines for a mail or a log: the answer, and the request if it should change.
std::string render_short(const Review& review, const Document& document, Terminal terminal);

}  // namespace gputally::review
