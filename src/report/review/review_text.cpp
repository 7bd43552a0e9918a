#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/review/review_report.hpp"
#include "report/screen.hpp"
#include "report/values.hpp"

namespace gputally::review {
namespace {

constexpr std::ptrdiff_t kOneScreenLines = 40;
/// With less room than this beside the lines, the reasons go under them.
constexpr int kNarrowestReason = 40;

std::string verdict_and_reason(const Advice& advice) {
  return fmt::format("{}. {}", capitalised(name_of(advice.verdict)), advice.reason);
}

/// sbatch reads on past comments, so each line of the reason is one.
void write_advice(Screen& screen, const Advice& advice, int line_width,
                  std::set<std::string_view>& commands_shown) {
  const std::string line = advice.line.empty() ? fmt::format("# {}", advice.resource) : advice.line;
  screen.write(line, is_change(advice.verdict) ? Style::kCommand : Style::kPlain);
  int indent = line_width + 2;
  int written = display_width(line);
  if (screen.columns() - indent - 2 < kNarrowestReason) {
    screen.end_line();
    indent = written = 0;
  }
  Screen reason({.columns = screen.columns() - indent - 2});
  reason.wrap(verdict_and_reason(advice));
  if (commands_shown.insert(advice.command).second) reason.command(advice.command, 2);
  const std::string text = std::move(reason).take();
  for (std::string_view rest = text; !rest.empty(); written = 0) {
    screen.write(padded_left("", indent - written));
    screen.write(fmt::format("# {}", take_until(rest, '\n')),
                 is_change(advice.verdict) ? Style::kPlain : Style::kFaint);
    screen.end_line();
  }
}

/// The other ways to ask for what the lines ask for. sbatch refuses a script that has both.
std::vector<std::string> rivals_of(const Review& review) {
  std::vector<std::string> rivals;
  for (const auto& [flag, rival] : {std::pair("--gres=", "--gpus*"),
                                    {"--mem=", "--mem-per-*"},
                                    {"--cpus-per-gpu=", "--cpus-per-task"}}) {
    const auto has_flag = [&wanted = flag](const Advice& advice) {
      return contains(advice.line, wanted);
    };
    if (std::ranges::any_of(review.requests, [&](const Request& request) {
          return std::ranges::any_of(request.advice, has_flag);
        }))
      rivals.emplace_back(rival);
  }
  return rivals;
}

/// Lines that stay as they were are shown too: fewer GPUs or CPUs could otherwise mean less memory.
std::string request_text(const Review& review, Terminal terminal) {
  Screen screen(terminal);
  const std::vector<std::string> rivals = rivals_of(review);
  screen.wrap(fmt::format("Next time, in place of the script's own lines{}",
                          rivals.empty() ? "" : " and of any " + in_words(rivals, "or")),
              0, Style::kBold);
  int line_width = display_width("# memory");
  for (const Request& request : review.requests) {
    for (const Advice& advice : request.advice)
      line_width = std::max(line_width, display_width(advice.line));
  }
  std::set<std::string_view> commands_shown;
  for (const Request& request : review.requests) {
    if (&request != &review.requests.front()) screen.write("#SBATCH hetjob").end_line();
    for (const Advice& advice : request.advice)
      write_advice(screen, advice, line_width, commands_shown);
  }
  return '\n' + std::move(screen).take();
}

/// Takes out the least that is left. False if nothing more can go.
bool make_shorter(Document& document) {
  for (Finding& finding : document.findings | std::views::drop(1)) {
    if (finding.next_step.empty()) continue;
    finding.next_step = finding.command = "";
    return true;
  }
  for (Section& section : document.sections) {
    for (Table& table : section.tables) {
      if (std::exchange(table.is_shown_whole, false)) return true;
    }
  }
  if (document.findings.size() < 2) return false;
  document.findings.pop_back();
  return true;
}

}  // namespace

std::string render_screen(const Review& review, Document document, Terminal terminal) {
  const std::string request = request_text(review, terminal);
  for (;;) {
    std::string text = render_text(document, terminal) + request;
    if (std::ranges::count(text, '\n') <= kOneScreenLines || !make_shorter(document)) return text;
  }
}

std::string render_short(const Review& review, const Document& document, Terminal terminal) {
  std::vector<std::string> figures;
  for (const Section& section : document.sections) {
    for (const Fact& fact : section.facts) {
      if (section.key == "cost" && fact.prominence == Prominence::kSummary)
        figures.push_back(fmt::format("{}: {}.", fact.label, readable(fact, document)));
    }
  }
  Screen screen(terminal);
  screen.wrap(fmt::format("{}{}. {} {}", document.simulated ? "SIMULATED " : "", document.title,
                          fmt::join(document.answer, " "), fmt::join(figures, " ")));
  if (!document.findings.empty()) screen.wrap(document.findings.front().title + ".");
  const bool has_change = std::ranges::any_of(review.requests, [](const Request& request) {
    return std::ranges::any_of(request.advice, is_change, &Advice::verdict);
  });
  return std::move(screen).take() + (has_change ? request_text(review, terminal) : "");
}

}  // namespace gputally::review
