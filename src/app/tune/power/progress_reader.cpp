#include "app/tune/power/progress_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally::power_command {
namespace {

/// A rise so many times the last one is another counter's.
constexpr std::int64_t kLeap = 8;
/// So many matches in each burst of output mean that the job holds its output back.
constexpr std::int64_t kMatchesInHeldBurst = 20;
/// With more bursts than this there is enough to tune by, held back or not.
constexpr std::int64_t kEnoughBursts = 200;

/// `1200`, `1,200` or `1_200`.
std::optional<std::int64_t> whole_number(std::string_view text) {
  std::string digits(trim(text));
  std::erase_if(digits, [](char c) { return c == ',' || c == '_'; });
  return parse_digits(digits);
}

}  // namespace

void ProgressReader::Line::add(char byte) {
  if (byte == '\x1b') {
    escape = Escape::kBegun;
  } else if (escape == Escape::kBegun) {
    escape = byte == '[' ? Escape::kInSequence : Escape::kNone;
  } else if (escape == Escape::kInSequence) {
    if (byte >= '@' && byte <= '~') escape = Escape::kNone;
  } else if (text.size() < kLongestLineBytes) {
    text += byte;
  }
}

ProgressReader::ProgressReader(LinePattern step, std::optional<LinePattern> skip)
    : step_(std::move(step)), skip_(std::move(skip)) {}

void ProgressReader::read(int stream, std::string_view bytes) {
  Line& line = lines_.at(stream - 1);
  const std::int64_t matches_before = matches_;
  for (const char byte : bytes) {
    if (byte != '\n' && byte != '\r') {
      line.add(byte);
      continue;
    }
    judge(line, true);
    line = {.is_redrawn = byte == '\r'};
  }
  if (line.is_redrawn) judge(line, false);
  if (matches_ > matches_before) ++bursts_;
}

void ProgressReader::judge(Line& line, bool is_whole) {
  if (line.is_judged || trim(line.text).empty()) return;
  const bool is_other_work = skip_ && skip_->find_in(line.text);
  const auto match = is_other_work ? std::nullopt : step_.find_in(line.text);
  // A number at the very end may have more digits to come.
  if (!is_whole && !is_other_work && (!match || match->end == line.text.size())) return;
  line.is_judged = true;
  ++lines_read_;
  last_line_ = line.text;
  if (is_other_work) progress_.is_interrupted = true;
  if (!match) return;
  ++matches_;
  if (const auto count = whole_number(match->capture)) {
    count_up_to(*count);
  } else {
    ++progress_.units;
    ++rises_;
  }
}

void ProgressReader::count_up_to(std::int64_t count) {
  const auto before = std::exchange(count_, count);
  if (before == count) return;
  if (!before || count < *before) {
    // A new epoch, or an evaluation with a bar of its own.
    if (before) fell_from_ = before;
    progress_.is_interrupted = true;
    return;
  }
  const std::int64_t rise = count - *before;
  if (fell_from_ && count >= *fell_from_) {
    fell_from_.reset();
    if (rise / kLeap > last_rise_) {
      ++returns_;
      progress_.is_interrupted = true;
      return;
    }
  }
  last_rise_ = rise;
  progress_.units += static_cast<double>(rise);
  ++rises_;
}

void ProgressReader::note_gap() {
  ++gaps_;
  lines_.fill({.is_judged = true});
  count_.reset();
  progress_.is_interrupted = true;
}

Progress ProgressReader::take() { return std::exchange(progress_, {}); }

std::vector<Warning> ProgressReader::warnings() const {
  std::vector<Warning> all;
  const auto warn = [&](const char* id, std::string text, const char* remedy) {
    all.push_back({.id = id, .text = std::move(text), .remedy = remedy});
  };
  if (step_.is_too_slow() || (skip_ && skip_->is_too_slow())) {
    warn("pattern-too-slow", "A pattern backtracked without end, so it was given up.",
         "Write it without a repeat inside a repeat, such as (a+)+.");
  } else if (lines_read_ == 0) {
    warn("pattern-unmatched", "The job printed no line, so --progress matched nothing.",
         "Have it print a line for each step, on standard output or error.");
  } else if (matches_ == 0) {
    warn("pattern-unmatched",
         fmt::format("--progress never matched in {}. The last was: {}",
                     counted(lines_read_, "line"), excerpt(trim(last_line_), 120)),
         "Try the pattern on the job's log with grep -P, and quote it for the shell.");
  } else if (rises_ == 0 && matches_ > 2) {
    warn("counter-still", "The number that --progress captures never rose.",
         "Put the parentheses around the count of steps, or leave them out to count the matches.");
  } else if (bursts_ < kEnoughBursts && matches_ >= kMatchesInHeldBurst * bursts_) {
    warn("output-buffered",
         fmt::format("{} came in only {}, so the steps could not be timed one by one.",
                     counted(matches_, "matching line"), counted(bursts_, "burst")),
         "The job holds its output back. Give --terminal, or have it flush each line.");
  }
  if (returns_ > 0) {
    warn(
        "several-counters",
        "--progress matches more than one counter, so other work may have counted as steps.",
        R"(Narrow it, as '(\d+)/5000' does with the total, or leave lines out with --skip-pattern.)");
  }
  if (gaps_ > 0) {
    warn("output-missed", "The output came too fast to search, so some steps were left out.",
         "The job and its output were not affected. A simpler pattern is faster.");
  }
  return all;
}

}  // namespace gputally::power_command
