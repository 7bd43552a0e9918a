#include <algorithm>

#include "base/text.hpp"
#include "report/notice_groups.hpp"
#include "report/page_parts.hpp"

namespace gputally {
namespace {

void add_notice(Html& html, const NoticeGroup& group, const Document& document) {
  const Notice& notice = *group.first;
  const bool is_warning = notice.level == Notice::Level::kWarning;
  html.add(R"(<li><span class="tag{}">{}</span><div><p>{}</p>)", is_warning ? " warning" : "",
           is_warning ? "Warning" : "Note", Prose{notice.text});
  html.add_prose(R"(<p class="aside">{}</p>)", notice.remedy);
  html.add_if_any(R"(<p class="aside">In {}</p>)", group.where(document));
  html.add_if_any(R"(<p class="aside">For example: <code>{}</code></p>)", notice.example);
  html.add_command(notice.command);
  html.add("</div></li>\n");
}

void add_rejected_rows(Html& html, const InputSummary& input) {
  if (input.first_rejected.empty()) return;
  html.add(R"(<details open><summary>First rejected rows</summary><dl class="rejected">)");
  for (const InputSummary::Rejected& row : html.first_of(input.first_rejected)) {
    html.add("<dt>Line {}</dt><dd>{}", with_thousands(row.line), row.reason);
    html.add_if_any(" <code>{}</code>", row.excerpt);
    html.add("</dd>");
  }
  html.add("</dl></details>");
}

void add_columns_taken(Html& html, const InputSummary& input) {
  if (input.columns.empty()) return;
  html.add(R"(<details><summary>Which column was taken for what</summary><ul class="taken">)");
  for (const auto& [name, taken_for] : html.first_of(input.columns)) {
    html.add("<li><code>{}</code> {}</li>", name, taken_for);
  }
  html.add("</ul></details>");
}

}  // namespace

bool has_caveats(const Document& document) {
  return !document.notices.empty() ||
         std::ranges::any_of(document.sections,
                             [](const Section& section) { return !section.unanswered.empty(); });
}

void add_caveats(Html& html, const Document& document) {
  html.add(R"(<ul class="card caveats">)");
  const std::vector<NoticeGroup> groups = group_notices(document.notices);
  for (const NoticeGroup& group : html.first_of(groups)) add_notice(html, group, document);
  for (const Section& section : html.first_of(document.sections)) {
    if (section.unanswered.empty()) continue;
    html.add(R"(<li><span class="subject">{}</span><div>)", section.title);
    for (const std::string& text : html.first_of(section.unanswered))
      html.add_prose("<p>{}</p>", text);
    html.add("</div></li>\n");
  }
  html.add("</ul>");
}

void add_inputs(Html& html, const std::vector<InputSummary>& inputs) {
  html.add(R"(<ul class="card inputs">)");
  for (const InputSummary& input : html.first_of(inputs)) {
    html.add(R"(<li><h3>{} <span class="tag">{}</span></h3><p class="aside">{})", input.name,
             input.format, counted(input.rows, "row"));
    if (input.steps > 0) html.add(" · {}", counted(input.steps, "step"));
    if (input.duplicates > 0) html.add(" · {}", counted(input.duplicates, "duplicate"));
    html.add(" · {} rejected</p>", input.rejected > 0 ? with_thousands(input.rejected) : "none");
    add_rejected_rows(html, input);
    add_columns_taken(html, input);
    html.add("</li>\n");
  }
  html.add("</ul>");
}

}  // namespace gputally
