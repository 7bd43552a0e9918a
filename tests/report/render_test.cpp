#include "report/render.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <rapidcheck.h>

#include "base/text.hpp"
#include "report/screen.hpp"
#include "report/values.hpp"

namespace gputally {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

/// 2025-07-01 00:00 UTC, which is 02:00 in Oslo.
constexpr double kJuly = 1751328000;

Document with_table(Table table) {
  return {.title = "Title", .sections = {{.key = "s", .tables = {std::move(table)}}}};
}

Document with_facts(std::vector<Fact> facts) {
  return {.title = "Title", .sections = {{.key = "s", .facts = std::move(facts)}}};
}

Table users(std::vector<std::vector<Value>> rows) {
  return {.key = "usage.by_user",
          .title = "By user",
          .columns = {{"user", "User"}, {"gpu_hours", "GPU-hours", Unit::kGpuHours}},
          .rows = std::move(rows),
          .prominence = Prominence::kSummary};
}

/// The same text wherever a document can hold any.
Document saying(const std::string& text) {
  Table table = users({{text, 1.5}});
  table.title = table.note = table.columns[0].label = text;
  const Chart chart{
      .title = text, .note = text, .table = table.key, .x = "user", .y = {"gpu_hours"}};
  return {.title = text,
          .subtitle = text,
          .answer = {text},
          .findings = {{.id = text,
                        .title = text,
                        .evidence = text,
                        .gpu_hours = 1,
                        .assumption = text,
                        .job_count = 1,
                        .job_ids = {text},
                        .next_step = text,
                        .command = text}},
          .sections = {{.key = text,
                        .title = text,
                        .lead = text,
                        .facts = {{.key = "fact",
                                   .label = text,
                                   .value = text,
                                   .note = text,
                                   .prominence = Prominence::kSummary}},
                        .charts = {chart},
                        .tables = {table},
                        .unanswered = {text}}},
          .inputs = {{.name = text,
                      .format = text,
                      .rows = 2,
                      .rejected = 1,
                      .first_rejected = {{.line = 1, .reason = text, .excerpt = text}},
                      .columns = {{text, text}}}},
          .notices = {{.id = text,
                       .level = Notice::Level::kWarning,
                       .text = text,
                       .remedy = text,
                       .command = text,
                       .example = text,
                       .input = 0}},
          .credits = {text},
          .currency = text};
}

std::string csv_of(const Document& document, std::string_view name) {
  const std::vector<CsvFile> files = render_csv(document);
  const auto file = std::ranges::find(files, name, &CsvFile::name);
  return file == files.end() ? "no such file" : file->text;
}

TEST(Values, SpellMeasuredUnitsForPeople) {
  const Document euros{.currency = "EUR"};
  EXPECT_EQ(readable(45'210.0, Unit::kJoules, euros), "45.2 kJ");
  EXPECT_EQ(readable(999.7, Unit::kJoules, euros), "1 kJ");
  EXPECT_EQ(readable(0.0123, Unit::kJoules, euros), "12.3 mJ");
  EXPECT_EQ(readable(24'576.0, Unit::kMebibytes, euros), "24 GiB");
  EXPECT_EQ(readable(0.012, Unit::kTiming, euros), "12 ms");
  EXPECT_EQ(readable(200.0, Unit::kTiming, euros), "3 min 20 s");
  EXPECT_EQ(readable(7190.0, Unit::kTiming, euros), "2 h 0 min");
  EXPECT_EQ(readable(-9000.0, Unit::kSeconds, euros), "-2.5 h");
  EXPECT_EQ(readable(0.000423, Unit::kMoney, euros), "0.00042 EUR");
  EXPECT_EQ(readable(Value(), Unit::kWatts, euros), "unknown");
}

TEST(Text, SizesASmallFindingInSecondsAndKilojoules) {
  const Document document{.findings = {{.gpu_hours = 0.01, .saved_gpu_kwh = 0.001}}};
  EXPECT_THAT(render_text(document, {}), HasSubstr("36 GPU-s  3.6 GPU kJ"));
}

TEST(Json, PutsFactsAndTablesAtTheirPaths) {
  Document document = with_table(users({{"ada", 1.5}, {"bo", Value()}}));
  document.sections[0].facts = {{.key = "usage.total", .value = 1.5},
                                {.key = "jobs.users", .note = "No user column."}};
  const json result = json::parse(render_json(document));
  EXPECT_EQ(result["schema"], 1);
  EXPECT_EQ(result["usage"], json::parse(R"({"total": 1.5, "by_user": [
      {"user": "ada", "gpu_hours": 1.5}, {"user": "bo", "gpu_hours": null}]})"));
  EXPECT_EQ(result["jobs"], json::parse(R"({"users": null})"));
  EXPECT_EQ(result["unknown_reasons"], json::parse(R"({"jobs.users": "No user column."})"));
  EXPECT_EQ(result["findings"], json::array());
}

TEST(Json, SpellsEachUnitForPrograms) {
  Document document =
      with_facts({{.key = "count", .unit = Unit::kCount, .value = 3.0},
                  {.key = "mean", .unit = Unit::kCount, .value = 2.5},
                  {.key = "hours", .unit = Unit::kGpuHours, .value = 3.0},
                  {.key = "at", .unit = Unit::kTime, .value = kJuly},
                  {.key = "ratio", .value = std::numeric_limits<double>::infinity()}});
  document.zone = TimeZone::named("Europe/Oslo");
  EXPECT_THAT(render_json(document),
              AllOf(HasSubstr(R"("count": 3,)"), HasSubstr(R"("mean": 2.5,)"),
                    HasSubstr(R"("hours": 3.0,)"), HasSubstr(R"("ratio": null,)"),
                    HasSubstr(R"("at": "2025-07-01T02:00:00+02:00")")));
  document.relative_clock = true;
  const json relative = json::parse(render_json(document));
  EXPECT_EQ(relative["at"], kJuly);
  EXPECT_EQ(relative["timezone"], nullptr);
}

TEST(Json, RefusesKeysThatCollide) {
  EXPECT_THROW(render_json(with_facts({{.key = "a.b"}, {.key = "a.b"}})), std::logic_error);
  EXPECT_THROW(render_json(with_facts({{.key = "a"}, {.key = "a.b"}})), std::logic_error);
  EXPECT_THROW(render_json(with_facts({{.key = "a.b"}, {.key = "a"}})), std::logic_error);
  EXPECT_THROW(render_json(with_facts({{.key = "inputs.count"}})), std::logic_error);
  EXPECT_THROW(render_json(with_table({.key = "t", .columns = {{"a", "A"}, {"a", "A"}}})),
               std::logic_error);
  EXPECT_THROW(render_json(with_table(users({{"one cell short"}}))), std::logic_error);
}

TEST(Json, GivesBackAnyTextAndNumber) {
  EXPECT_TRUE(rc::check([](const std::string& bytes, double number) {
    const std::string text = to_clean_utf8(bytes);
    const json row =
        json::parse(render_json(with_table(users({{text, number}}))))["usage"]["by_user"];
    RC_ASSERT(row[0]["user"].get<std::string>() == text);
    RC_ASSERT(row[0]["gpu_hours"].get<double>() == number);
  }));
}

TEST(Csv, QuotesTextAndLeavesUnknownCellsEmpty) {
  const Document document = with_table(users({{"a,\"b\"\nc", 0.1}, {"plain", Value()}}));
  EXPECT_EQ(csv_of(document, "usage.by_user.csv"),
            "user,gpu_hours\r\n\"a,\"\"b\"\"\nc\",0.1\r\nplain,\r\n");
}

TEST(Csv, DefusesFormulasButNotNegativeNumbers) {
  const Document document = with_table(
      users({{"=1+1", -1.5}, {"+x", 1}, {"-x", 1}, {"@x", 1}, {"\tx", 1}, {" =x", 1}, {"a=b", 1}}));
  EXPECT_EQ(csv_of(document, "usage.by_user.csv"),
            "user,gpu_hours\r\n'=1+1,-1.5\r\n'+x,1\r\n'-x,1\r\n'@x,1\r\n\"'\tx\",1\r\n' =x,1\r\n"
            "a=b,1\r\n");
}

TEST(Csv, HasFilesForFactsFindingsAndInputs) {
  const Document document = saying("=x");
  EXPECT_THAT(csv_of(document, "facts.csv"), HasSubstr("\r\nfact,'=x,'=x,'=x\r\n"));
  EXPECT_THAT(csv_of(document, "findings.csv"), HasSubstr("\r\n'=x,'=x,'=x,1.0,'=x,1,'=x,"));
  EXPECT_THAT(csv_of(document, "inputs.csv"), HasSubstr("\r\n'=x,'=x,2,0,1,0\r\n"));
}

TEST(Text, LinesUpTheTopRowsWhateverTheirCharacters) {
  const Document document = with_table(
      users({{"研究者", 12345.6}, {"ada", 5}, {"bo", Value()}, {"c", 1}, {"d", 1}, {"sixth", 1}}));
  EXPECT_THAT(render_text(document, {}), HasSubstr("By user (5 of 6)\n"
                                                   "User    GPU-hours\n"
                                                   "研究者     12,346\n"
                                                   "ada             5\n"
                                                   "bo        unknown\n"
                                                   "c               1\n"
                                                   "d               1\n\n"));
}

TEST(Text, ShowsOnlySummaryFactsAndNamesASimulation) {
  Document document = with_facts(
      {{.label = "Busy", .unit = Unit::kFraction, .value = 0.5, .prominence = Prominence::kSummary},
       {.label = "Lost",
        .unit = Unit::kGpuHours,
        .value = 1200.0,
        .prominence = Prominence::kSummary},
       {.label = "Detail", .unit = Unit::kCount, .value = 1}});
  EXPECT_THAT(render_text(document, {}),
              AllOf(HasSubstr("Busy  50%    Lost  1,200 GPU-h\n"), Not(HasSubstr("Detail")),
                    Not(HasSubstr("SIMULATED"))));
  document.simulated = true;
  EXPECT_THAT(render_text(document, {}), HasSubstr("SIMULATED"));
}

TEST(Text, NeverWrapsACommand) {
  std::string command = "sacct";
  for (int i = 0; i < 30; ++i) command += " --flag";
  const Document document{.findings = {{.title = "Lost", .command = command}}};
  EXPECT_THAT(render_text(document, {.columns = 60}), HasSubstr(" " + command + "\n"));
}

TEST(Text, FitsTheTerminal) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const int columns = *rc::gen::inRange(50, 130);
    Document document = saying(to_clean_utf8(bytes) + " 語語語 " + to_clean_utf8(bytes));
    document.findings[0].command.clear();
    const std::string text = render_text(document, {.columns = columns});
    for (const std::string_view line : split(text, '\n')) RC_ASSERT(display_width(line) <= columns);
  }));
}

TEST(Text, PassesNothingThatATerminalWouldObey) {
  // NOLINTNEXTLINE(misc-misleading-bidirectional): an unclosed override is what is tested
  const Document document = saying("a\x1b[2J\rb\a\u009b\xe2\x80\xae\x9b");
  for (const std::string& text : {render_text(document, {}), render_warnings(document, {})}) {
    EXPECT_THAT(text, HasSubstr("a\uFFFD[2J b\uFFFD\uFFFD\uFFFD\uFFFD"));
    EXPECT_EQ(text.find_first_of("\x1b\r\a\x9b\xae"), std::string::npos);
  }
  EXPECT_THAT(render_text(document, {.colour = true}), HasSubstr("\x1b[1m"));
}

TEST(Warnings, GiveCauseRemedyAndRejectedRows) {
  const Notice warning{.id = "zone",
                       .level = Notice::Level::kWarning,
                       .text = "No zone.",
                       .remedy = "Name one.",
                       .command = "timedatectl",
                       .example = "08:00",
                       .input = 0};
  Document document{.inputs = {{.name = "a.txt",
                                .rows = 1200,
                                .rejected = 9,
                                .first_rejected = {{.line = 7, .reason = "cut", .excerpt = "1|"}}},
                               {.name = "b.txt"}},
                    .notices = {{.text = "Only a note."}, warning, warning}};
  document.notices.back().input = 1;
  const std::string text = render_warnings(document, {});
  EXPECT_THAT(split(text, '\n'),
              ElementsAre("warning: a.txt and 1 other file: No zone.", "  For example: 08:00",
                          "  Name one.", "    timedatectl",
                          "warning: a.txt: rejected 9 of 1,200 rows", "  a.txt:7: cut: 1|", ""));
  EXPECT_EQ(render_warnings({.notices = {{.text = "Only a note."}}}, {}), "");
}

TEST(Html, TextAddsNoMarkup) {
  const std::string plain = render_html(saying("plain"));
  const std::string hostile = render_html(saying("</script><!--\"'><img onerror=x>{{body}}"));
  EXPECT_EQ(std::ranges::count(hostile, '<'), std::ranges::count(plain, '<'));
  EXPECT_TRUE(contains(hostile, R"(<section id="&#60;/script&#62;&#60;!--&#34;&#39;&#62;)"));
}

TEST(Html, SetsCommandsInProseAsCode) {
  EXPECT_TRUE(contains(render_html(saying("Try `a <b>` or `c`, not `d.")),
                       "<p>Try <code>a &#60;b&#62;</code> or <code>c</code>, not `d.</p>"));
}

TEST(Html, GivesChartsTheDocumentsWallClock) {
  Document document = with_table({.key = "t",
                                  .columns = {{"at", "At", Unit::kTime}, {"n", "N", Unit::kCount}},
                                  .rows = {{kJuly, 1}}});
  document.sections[0].charts = {{.table = "t", .x = "at", .y = {"n"}}};
  document.zone = TimeZone::named("Europe/Oslo");
  EXPECT_TRUE(contains(render_html(document), "[1751335200.0]"));
  EXPECT_TRUE(contains(render_html(document), ">2025-07-01 02:00"));
  document.sections[0].charts[0].y = {"missing"};
  EXPECT_THROW(render_html(document), std::logic_error);
}

TEST(Html, HasNoHeadingOverChartsOfNothing) {
  Document document = with_table(users({}));
  const Chart chart{.table = "usage.by_user", .x = "user", .y = {"gpu_hours"}};
  document.sections[0].charts = {chart, chart};
  EXPECT_FALSE(contains(render_html(document), R"(<section id="s">)"));
  document.sections[0].tables[0].rows = {{"ada", 1}};
  EXPECT_TRUE(contains(render_html(document), R"(<section id="s">)"));
}

TEST(Html, SaysWhenATableIsCut) {
  const Document document = with_table(users({50'000, {"ada", 1}}));
  EXPECT_TRUE(contains(render_html(document), "first 500 of 50,000 rows. <code>--tables"));
}

TEST(Html, StaysUnderFiveMegabytes) {
  Document document = saying(std::string(20'000, '<'));
  document.sections[0].tables[0].rows.assign(2'000, {std::string(300, '<'), 1});
  document.sections.resize(5, document.sections[0]);
  document.findings.resize(40, document.findings[0]);
  const std::string page = render_html(document);
  EXPECT_LT(page.size(), 5'000'000U);
  EXPECT_TRUE(contains(page, "cut short on this page"));
}

}  // namespace
}  // namespace gputally
