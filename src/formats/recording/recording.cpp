#include "formats/recording/recording.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "base/percent_escapes.hpp"
#include "base/plain_number.hpp"
#include "base/text.hpp"
#include "formats/io/input.hpp"

namespace gputally::recording {
namespace {

constexpr auto kFields = std::to_array<std::pair<std::string_view, std::string Source::*>>({
    {"kind", &Source::kind},
    {"index", &Source::index},
    {"uuid", &Source::uuid},
    {"model", &Source::model},
    {"basis", &Source::basis},
    {"share", &Source::share},
    {"slice", &Source::slice},
    {"node", &Source::node},
    {"cluster", &Source::cluster},
    {"job", &Source::job},
    {"restarts", &Source::restarts},
    {"step", &Source::step},
    {"tag", &Source::tag},
});

/// Beyond the year 5000, and well within 64 bits as milliseconds.
constexpr double kLatestS = 1e11;

std::string escaped(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    if (is_blank(c) || c == '%' || c == ',' || c == '"') {
      plain += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    } else {
      plain += c;
    }
  }
  return plain;
}

void append_cell(std::string& text, Maybe<> value) {
  if (value) fmt::format_to(std::back_inserter(text), "{:.15g}", std::round(*value * 1e3) / 1e3);
  text += ',';
}

/// False if the cell is neither empty nor a number.
bool take_cell(std::string_view& line, Maybe<>& value) {
  const std::string_view cell = take_until(line, ',');
  if (cell.empty()) return true;
  value = parse_finite(cell);
  return static_cast<bool>(value);
}

}  // namespace

std::string opening_lines() {
  std::string lines = fmt::format("{}{}\nunix_s,energy_j,", kMark, kVersion);
  for (const Metric metric : kMetrics) lines.append(info_of(metric).key).push_back(',');
  return lines + "device\n";
}

std::string line_of(const Source& source) {
  std::string line(kDeviceMark);
  for (const auto& [name, field] : kFields) {
    if (!(source.*field).empty()) line += fmt::format("{}={} ", name, escaped(source.*field));
  }
  line.back() = '\n';
  return line;
}

void append_row(std::string& text, const Row& row, std::string_view tag) {
  append_cell(text, row.unix_s);
  append_cell(text, row.energy_j);
  for (const Maybe<> value : row.values) append_cell(text, value);
  text.append(tag).push_back('\n');
}

void check_version(std::string_view line, std::int64_t number) {
  const auto version = parse_digits(line.substr(kMark.size()));
  if (!version || *version <= kVersion) return;
  throw InputError(fmt::format("this recording is of version {}, and this gputally reads up to {}",
                               *version, kVersion),
                   "Use a newer gputally.", number);
}

std::optional<Source> parse_source(std::string_view line) {
  Source source;
  for (std::string_view value : split(line, ' ')) {
    const std::string_view name = take_until(value, '=');
    const auto* known = std::ranges::find(kFields, name, [](const auto& f) { return f.first; });
    if (known != kFields.end()) source.*known->second = percent_decoded(value);
  }
  if (source.tag.size() != kTagLength) return std::nullopt;
  return source;
}

std::optional<Row> parse_row(std::string_view line) {
  Row row;
  Maybe<> unix_s;
  bool is_sound = take_cell(line, unix_s) && take_cell(line, row.energy_j);
  for (Maybe<>& value : row.values) is_sound = is_sound && take_cell(line, value);
  is_sound = is_sound && line.size() == kTagLength && unix_s >= 0.0 && unix_s < kLatestS;
  if (!is_sound) return std::nullopt;
  row.unix_s = *unix_s;
  return row;
}

std::string_view tag_of_row(std::string_view line) { return line.substr(line.rfind(',') + 1); }

}  // namespace gputally::recording
