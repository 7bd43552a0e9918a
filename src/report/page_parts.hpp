#pragma once

#include <string_view>

#include "report/document.hpp"
#include "report/html.hpp"

/// The pieces from which render_html makes a page.
namespace gputally {

/// What the build makes of web/: the whole page but for `{{title}}` and `{{body}}`.
std::string_view page_template();

bool has_rows(const Chart& chart, const Section& section);
/// A caption, and the numbers from which web/src/chart draws. Nothing if there are no rows.
void add_chart(Html& html, const Chart& chart, const Section& section, const Document& document);

/// Nothing if there are no rows. A column without a label is for programs, and is left out.
void add_table(Html& html, const Table& table, const Document& document);

/// What the inputs could not tell.
void add_caveats(Html& html, const Document& document);
bool has_caveats(const Document& document);

void add_inputs(Html& html, const std::vector<InputSummary>& inputs);

}  // namespace gputally
