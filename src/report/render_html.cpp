#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "base/version.hpp"
#include "report/notice_groups.hpp"
#include "report/page_parts.hpp"
#include "report/render.hpp"
#include "report/values.hpp"

namespace gputally {
namespace {

/// Small enough to go by e-mail.
constexpr std::size_t kPageBytes = 5'000'000;
constexpr std::size_t kWarningsAtTop = 3;

constexpr std::string_view kFindingsTitle = "What to change first";
constexpr std::string_view kInputsTitle = "Inputs";

struct Picture {
  const Section* section = nullptr;
  const Chart* chart = nullptr;
};

/// The first with anything to draw, which stands under the headline figures and not in its section.
Picture opening_picture(const Document& document) {
  for (const Section& section : document.sections) {
    for (const Chart& chart : section.charts) {
      if (has_rows(chart, section)) return {.section = &section, .chart = &chart};
    }
  }
  return {};
}

std::vector<const Fact*> facts_of(const Section& section, Prominence prominence) {
  std::vector<const Fact*> facts;
  for (const Fact& fact : section.facts) {
    if (fact.prominence == prominence) facts.push_back(&fact);
  }
  return facts;
}

bool has_content(const Section& section, const Document& document) {
  const auto is_drawn_here = [&](const Chart& chart) {
    return has_rows(chart, section) && &chart != opening_picture(document).chart;
  };
  const bool says_more = !section.lead.empty() &&
                         std::ranges::find(document.answer, section.lead) == document.answer.end();
  return says_more || std::ranges::any_of(section.charts, is_drawn_here) ||
         !facts_of(section, Prominence::kPage).empty() ||
         !facts_of(section, Prominence::kDetail).empty() ||
         std::ranges::any_of(section.tables, [](const Table& table) {
           return table.prominence != Prominence::kData && !table.rows.empty();
         });
}

void add_navigation(Html& html, const Document& document) {
  const auto link = [&](std::string_view anchor, std::string_view title) {
    html.add(R"(<a href="#{}">{}</a>)", anchor, title);
  };
  html.add(R"(<nav aria-label="Contents"><span class="brand">gputally</span>)");
  link("page-top", "Summary");
  if (!document.findings.empty()) link("page-findings", kFindingsTitle);
  for (const Section& section : html.first_of(document.sections)) {
    if (has_content(section, document)) link(section.key, section.title);
  }
  if (has_caveats(document)) link("page-caveats", document.caveats_title);
  if (!document.inputs.empty()) link("page-inputs", kInputsTitle);
  html.add("</nav>\n");
}

/// A quantity's unit is set smaller than its figure.
void add_value(Html& html, const Fact& fact, const Document& document) {
  const std::string text = readable(fact, document);
  if (is_quantity(fact.unit) && number_in(fact.value)) {
    std::string_view unit = text;
    html.add(R"(<dd class="value quantity">{})", take_until(unit, ' '));
    html.add_if_any(" <small>{}</small>", unit);
    html.add("</dd>");
  } else {
    html.add(R"(<dd class="value{}">{}</dd>)", fact.value.is_known() ? "" : " unknown", text);
  }
}

void add_facts(Html& html, std::string_view style, const std::vector<const Fact*>& facts,
               const Document& document) {
  if (facts.empty()) return;
  html.add(R"(<dl class="{}">)", style);
  for (const Fact* fact : html.first_of(facts)) {
    html.add("<div><dt>{}</dt>", fact->label);
    add_value(html, *fact, document);
    html.add_prose(R"(<dd class="aside">{}</dd>)", fact->note);
    html.add("</div>\n");
  }
  html.add("</dl>");
}

/// Whatever may change the figures stands beside them, not only at the end.
void add_warnings(Html& html, const Document& document) {
  std::vector<std::string> warnings;
  std::int64_t rejected = 0;
  for (const InputSummary& input : document.inputs) rejected += input.rejected;
  if (rejected > 0) warnings.push_back(counted(rejected, "row") + " could not be read.");
  for (const NoticeGroup& group : group_notices(document.notices)) {
    if (group.first->level == Notice::Level::kWarning) warnings.push_back(group.first->text);
  }
  if (warnings.empty()) return;
  html.add(R"(<aside class="warnings">)");
  for (const std::string& text : warnings | std::views::take(kWarningsAtTop)) {
    html.add_prose("<p>{}</p> ", text);
  }
  html.add(R"(<a href="#{}">{}</a></aside>)",
           has_caveats(document) ? "page-caveats" : "page-inputs",
           warnings.size() > kWarningsAtTop ? fmt::format("All {} warnings", warnings.size())
                                            : "Details");
}

void add_summary(Html& html, const Document& document) {
  html.add(R"(<header id="page-top"><h1>{}</h1><p class="subtitle">)", document.title);
  if (document.simulated) html.add(R"(<span class="tag warning">Simulated data</span> )");
  html.add(R"({}</p><div class="answer">)", document.subtitle);
  for (const std::string& sentence : html.first_of(document.answer)) {
    html.add_prose("<p>{}</p>", sentence);
  }
  html.add("</div>\n");
  add_warnings(html, document);

  std::vector<const Fact*> headlines;
  for (const Section& section : document.sections) {
    std::ranges::copy(facts_of(section, Prominence::kSummary), std::back_inserter(headlines));
  }
  add_facts(html, "headlines", headlines, document);
  html.add(R"(<noscript><p class="aside">The charts need JavaScript.</p></noscript>)");
  if (const Picture opening = opening_picture(document); opening.chart != nullptr) {
    add_chart(html, *opening.chart, *opening.section, document);
  }
  html.add("</header>\n");
}

void add_finding(Html& html, const Finding& finding) {
  html.add(R"(<li class="card finding"><div class="size">)");
  for (const Size& size : sizes_of(finding))
    html.add("<strong>{}</strong> <span>{}</span> ", size.figure, size.name);
  if (finding.job_count > 0) {
    html.add("<span>{}</span>", counted(finding.job_count, "job"));
  }
  html.add("</div><div><h3>{}</h3>", Prose{finding.title});
  html.add_prose("<p>{}</p>", finding.evidence);
  html.add_prose(R"(<p class="aside">{}</p>)", finding.assumption);
  if (!finding.job_ids.empty()) {
    html.add(R"(<p class="aside jobs">{})",
             finding.job_count > std::ssize(finding.job_ids) ? "Largest jobs" : "Jobs");
    for (const std::string& id : html.first_of(finding.job_ids)) html.add(" <code>{}</code>", id);
    html.add("</p>");
  }
  html.add_prose(R"(<p class="next"><strong>Next step</strong> {}</p>)", finding.next_step);
  html.add_command(finding.command);
  html.add("</div></li>\n");
}

void open_section(Html& html, std::string_view anchor, std::string_view title) {
  html.add(R"(<section id="{}"><h2>{}</h2>)", anchor, title);
}

void add_section(Html& html, const Section& section, const Document& document) {
  open_section(html, section.key, section.title);
  html.add_prose(R"(<p class="lead">{}</p>)", section.lead);
  add_facts(html, "facts", facts_of(section, Prominence::kPage), document);
  html.add(R"(<div class="cards">)");
  for (const Chart& chart : html.first_of(section.charts)) {
    if (&chart != opening_picture(document).chart) add_chart(html, chart, section, document);
  }
  html.add(R"(</div><div class="cards">)");
  for (const Table& table : html.first_of(section.tables)) {
    if (table.prominence <= Prominence::kPage) add_table(html, table, document);
  }
  html.add("</div>");
  if (const auto details = facts_of(section, Prominence::kDetail); !details.empty()) {
    html.add(R"(<details class="fold"><summary>More figures</summary>)");
    add_facts(html, "facts", details, document);
    html.add("</details>");
  }
  for (const Table& table : html.first_of(section.tables)) {
    if (table.prominence == Prominence::kDetail) add_table(html, table, document);
  }
  html.add("</section>\n");
}

void add_footer(Html& html, const Document& document) {
  html.add("<footer>");
  for (const std::string& credit : html.first_of(document.credits)) html.add("<p>{}</p>", credit);
  if (html.has_left_out()) {
    html.add(R"(<p class="cut">Some long lists or texts are cut short on this page. )"
             "<code>--json</code> gives them in full.</p>");
  }
  html.add("<p>Made by gputally {}, with charts by Apache ECharts.", version());
  if (!document.relative_clock) html.add(" Times are in {}.", document.zone.name());
  html.add(" A dash in a table means unknown, never zero.</p></footer>");
}

std::string body(const Document& document, PageLimits limits) {
  Html html(limits);
  add_navigation(html, document);
  html.add("<main>");
  add_summary(html, document);
  if (!document.findings.empty()) {
    open_section(html, "page-findings", kFindingsTitle);
    html.add(R"(<ol class="findings">)");
    for (const Finding& finding : html.first_of(document.findings)) add_finding(html, finding);
    html.add("</ol></section>\n");
  }
  for (const Section& section : html.first_of(document.sections)) {
    if (has_content(section, document)) add_section(html, section, document);
  }
  if (has_caveats(document)) {
    open_section(html, "page-caveats", document.caveats_title);
    add_caveats(html, document);
    html.add("</section>\n");
  }
  if (!document.inputs.empty()) {
    open_section(html, "page-inputs", kInputsTitle);
    add_inputs(html, document.inputs);
    html.add("</section>\n");
  }
  add_footer(html, document);
  html.add("</main>");
  return std::move(html).take();
}

/// Removes and returns the text up to the marker, which is dropped.
std::string_view take_before(std::string_view& text, std::string_view marker) {
  const std::string_view before = text.substr(0, text.find(marker));
  text.remove_prefix(before.size() + marker.size());
  return before;
}

}  // namespace

std::string render_html(const Document& document) {
  Html title({});
  title.add("{}{}", document.title, document.simulated ? " (simulated)" : "");

  std::string_view rest = page_template();
  std::string page(take_before(rest, "{{title}}"));
  page += std::move(title).take();
  page += take_before(rest, "{{body}}");
  for (PageLimits limits;; limits = limits.halved()) {
    const std::string markup = body(document, limits);
    if (page.size() + markup.size() + rest.size() < kPageBytes) {
      return page.append(markup).append(rest);
    }
  }
}

}  // namespace gputally
