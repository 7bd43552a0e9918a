#include "formats/json/records.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/io/recode.hpp"
#include "formats/table/dialect.hpp"

namespace gputally {
namespace {

constexpr std::size_t kFirstLookBytes = std::size_t{16} << 10;

/// Tells `[{` from the `[ada@login ~]$` of a prompt.
bool starts_json(std::string_view text) {
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const std::string_view next = trim(text.substr(1, 256)).substr(0, 1);
  return !next.empty() && contains(text.front() == '{' ? "\"}" : "{]", next);
}

/// Whether `before` ends in `"key":`.
bool ends_with_key(std::string_view before, std::string_view quoted_key) {
  before = trim(before);
  return before.ends_with(':') && trim(before.substr(0, before.size() - 1)).ends_with(quoted_key);
}

/// The offset of the quote that closes the string opening at `at`, or of a line break in it.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return at;
}

/// Whether the next record of JSON lines begins after the line break at `at`, in a torn record.
bool is_torn_at(std::string_view text, std::size_t at) {
  return text.substr(at).starts_with("\n{\"") && !contains(text.substr(0, at), "\n") &&
         !trim(text.substr(0, at)).ends_with('[');
}

void check_depth(std::size_t depth, std::int64_t line) {
  if (depth <= limits::kJsonDepth) return;
  throw InputError(fmt::format("the JSON is nested more than {} deep", limits::kJsonDepth),
                   "Check that this is an export of jobs.", line);
}

}  // namespace

std::optional<std::size_t> find_json(std::string_view head) {
  std::string_view rest = head;
  std::size_t other_lines = 0;
  for (std::size_t line = 0; line < limits::kLinesAboveHeader && other_lines <= 3; ++line) {
    rest = trim(rest);
    if (starts_json(rest)) return rest.data() - head.data();
    other_lines += is_decoration(take_until(rest, '\n')) ? 0 : 1;
  }
  return std::nullopt;
}

JsonRecords::JsonRecords(Input input, std::string_view list_key, std::size_t list_depth)
    : input_(std::move(input)),
      quoted_key_(fmt::format("\"{}\"", list_key)),
      list_depth_(list_depth) {
  take(find_json(input_.peek(kFirstLookBytes)).value_or(0));
}

bool JsonRecords::read_chunk(std::size_t bytes, Chunk& chunk) {
  chunk.clear();
  while (chunk.text().size() < bytes) {
    const auto record = next();
    if (!record) break;
    chunk.add_record(*record, record_line_);
  }
  return !chunk.records.empty();
}

std::string_view JsonRecords::take(std::size_t bytes) {
  const std::string_view text = input_.peek(bytes);
  input_.skip(text.size());
  record_line_ = line_;
  line_ += std::ranges::count(text, '\n');
  return text;
}

bool JsonRecords::skip_separators() {
  while (true) {
    const std::string_view text = input_.peek(256);
    if (text.empty()) return false;
    if (text.starts_with(kByteOrderMark)) {
      take(kByteOrderMark.size());
      continue;
    }
    const auto* content =
        std::ranges::find_if(text, [](char c) { return !is_blank(c) && c != ','; });
    if (content == text.begin()) return true;
    take(content - text.begin());
  }
}

/// Finds where the value at the front of `text` ends, `depth` brackets being open already.
std::optional<JsonRecords::Scan> JsonRecords::scan_text(std::string_view text, std::size_t depth,
                                                        bool is_top_level) const {
  for (std::size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '"':
        at = end_of_string(text, at);
        if (at < text.size() && text[at] == '\n') return Scan{.bytes = at};
        break;
      case '[':
        if (depth <= list_depth_ && is_top_level && ends_with_key(text.substr(0, at), quoted_key_))
          return Scan{.bytes = at + 1, .open_objects = depth};
        [[fallthrough]];
      case '{':
        check_depth(++depth, line_);
        break;
      case '}':
      case ']':
        if (depth-- <= 1) return Scan{.bytes = at + 1};
        break;
      case ',':
        if (depth == 0) return Scan{.bytes = at};
        break;
      case '\n':
        if (is_top_level && is_torn_at(text, at)) return Scan{.bytes = at};
        break;
      default:
        break;
    }
  }
  return std::nullopt;
}

/// The same for the front of the input, of which it looks at no more than it must.
JsonRecords::Scan JsonRecords::scan_value(std::size_t depth, bool is_top_level) {
  for (std::size_t look = kFirstLookBytes; look <= limits::kJsonRecordBytes; look *= 2) {
    const std::string_view text = input_.peek(look);
    if (const auto scan = scan_text(text, depth, is_top_level)) return *scan;
    if (text.size() < look) return {.bytes = text.size()};
  }
  throw InputError(
      fmt::format("a JSON record is larger than {} MiB", limits::kJsonRecordBytes / limits::kMiB),
      "Check that this is an export of jobs.", line_);
}

std::optional<std::string_view> JsonRecords::next() {
  while (skip_separators()) {
    if (const auto record = is_in_list_ ? next_in_list() : next_at_top()) return record;
  }
  if (!is_in_list_ && envelope_.empty()) return std::nullopt;
  // The input was cut short between two records, which would otherwise go unnoticed.
  is_in_list_ = false;
  envelope_.clear();
  record_line_ = line_;
  return "[...";
}

std::optional<std::string_view> JsonRecords::next_in_list() {
  if (input_.peek(1) != "]") {
    const std::string_view record = take(scan_value(0, false).bytes);
    // A record that the end of the input cuts short is report enough of that.
    if (!record.ends_with('}') && !record.ends_with(']')) {
      kept_record_ = record;
      if (input_.peek(1).empty()) {
        is_in_list_ = false;
        envelope_.clear();
      }
      return kept_record_;
    }
    return record;
  }
  take(1);
  is_in_list_ = false;
  if (envelope_.empty()) return std::nullopt;
  kept_record_ = std::exchange(envelope_, {}) + "]";
  return kept_record_ += take(scan_value(open_objects_, false).bytes);
}

std::optional<std::string_view> JsonRecords::next_at_top() {
  const std::string_view text = input_.peek(kFirstLookBytes);
  if (!starts_json(text)) {
    const std::string_view line = take(std::min(text.find('\n'), text.size()));
    return is_decoration(line) ? std::nullopt : std::optional(line);
  }
  if (text.starts_with('[')) {
    take(1);
    is_in_list_ = true;
    return std::nullopt;
  }
  const Scan scan = scan_value(0, true);
  if (scan.open_objects == 0) return take(scan.bytes);
  open_objects_ = scan.open_objects;
  envelope_ = take(scan.bytes);
  is_in_list_ = true;
  return std::nullopt;
}

}  // namespace gputally
