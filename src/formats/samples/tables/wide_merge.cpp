#include "formats/samples/tables/wide_merge.hpp"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"

namespace gputally {
namespace {

/// The accumulators like long blocks, but several chunks and batches are in memory at once.
constexpr std::size_t kWantedRows = 64;
constexpr std::size_t kMostBytes = 6 * limits::kMiB;
constexpr std::size_t kMostValues = limits::kMiB;
/// The time is among a line's first bytes.
constexpr std::size_t kFrontBytes = 100;

/// Several files are open, so the error must say which it is in.
[[noreturn]] void refuse(const WideFile& file, std::int64_t line, std::string_view cause,
                         const std::string& remedy) {
  throw Error(fmt::format("{}:{}: {}", file.path, line, cause), remedy);
}

std::string_view peek_line(Input& input, std::size_t likely_bytes) {
  for (std::size_t bytes = likely_bytes;; bytes *= 2) {
    const std::string_view text = input.peek(bytes);
    const std::size_t newline = text.find('\n');
    if (newline != std::string_view::npos) return text.substr(0, newline + 1);
    if (text.size() < bytes) return text;
    if (bytes > limits::kLineBytes) {
      throw InputError(
          fmt::format("a line is longer than {} MiB", limits::kLineBytes / limits::kMiB),
          "Check that this is a table with one row to a line.");
    }
  }
}

std::string time_cell_of(std::string_view line, const WideFile& file) {
  const char delimiter = file.shape.header.dialect.delimiter.front();
  std::string_view front = line.substr(0, kFrontBytes);
  if (file.time_column > 0) take_until(front, delimiter);
  front = trim(front.starts_with(delimiter) ? "" : front);
  const bool is_quoted = front.starts_with('"');
  front.remove_prefix(is_quoted ? 1 : 0);
  return std::string(trim(take_until(front, is_quoted ? '"' : delimiter)));
}

/// Reading on would give the readings of one device to another.
void check_same_header(std::string_view line, const WideFile& file) {
  const Header& header = file.shape.header;
  std::vector<std::string> names;
  split_cells(line, header.dialect, names);
  if (std::ranges::equal(names, header.names, {}, folded, folded)) return;
  throw InputError("a second table, with other columns, begins here",
                   "Save each table in a file of its own, and name all the files.");
}

}  // namespace

WideMerge::WideMerge(std::span<const WideFile> files, std::vector<Input> inputs,
                     std::size_t row_values)
    : most_rows_(std::max<std::size_t>(1, kMostValues / row_values)) {
  cursors_.reserve(files.size());
  for (std::size_t file = 0; file < files.size(); ++file) {
    cursors_.push_back({.file = files[file],
                        .input = std::move(inputs[file]),
                        .stamps = StampReader(files[file].stamps),
                        .line_number = files[file].shape.header.lines_before});
  }
}

void WideMerge::advance(std::size_t file, Chunk& chunk, WideRows& rows) {
  Cursor& cursor = cursors_[file];
  const std::string& time_name = cursor.file.shape.header.names[cursor.file.time_column];
  try {
    while (!cursor.time_ms && chunk.text().size() < kMostBytes) {
      cursor.line = peek_line(cursor.input, cursor.longest_line + kFrontBytes);
      if (cursor.line.empty()) {
        if (end_ms_ && !cursor.repeated_hour.is_far_from({})) throw BadCut();
        return;
      }
      cursor.longest_line = std::max(cursor.longest_line, cursor.line.size());
      const std::string cell = time_cell_of(cursor.line, cursor.file);
      if (const auto stamp = cursor.stamps.read(cell, 0)) {
        cursor.time_ms = cursor.repeated_hour.resolve("", *stamp);
        if (end_ms_ && cursor.time_ms >= end_ms_) throw BadCut();
        continue;
      }
      if (folded(cell) == folded(time_name)) check_same_header(cursor.line, cursor.file);
      take_line(file, std::nullopt, chunk, rows);
    }
  } catch (const InputError& error) {
    refuse(cursor.file, cursor.line_number + 1, error.what(), error.remedy());
  }
}

void WideMerge::take_line(std::size_t file, std::optional<std::size_t> row, Chunk& chunk,
                          WideRows& rows) {
  Cursor& cursor = cursors_[file];
  chunk.add_record(cursor.line, ++rows.line_counts[file]);
  rows.lines.push_back({.file = file, .row = row});
  rows.has_local_times |= cursor.stamps.has_read_local_times();
  cursor.input.skip(cursor.line.size());
  cursor.time_ms.reset();
  ++cursor.line_number;
}

bool WideMerge::add_row(Chunk& chunk, WideRows& rows) {
  std::optional<std::int64_t> earliest_ms;
  for (std::size_t file = 0; file < cursors_.size(); ++file) {
    advance(file, chunk, rows);
    const auto time_ms = cursors_[file].time_ms;
    if (time_ms && (!earliest_ms || time_ms < earliest_ms)) earliest_ms = time_ms;
  }
  if (!earliest_ms || chunk.text().size() >= kMostBytes) return false;

  // A second file of one metric waits for the next row, so as to overwrite nothing.
  std::bitset<kMetricCount> is_taken;
  for (std::size_t file = 0; file < cursors_.size(); ++file) {
    const std::size_t metric = index_of(cursors_[file].file.metric);
    if (cursors_[file].time_ms != earliest_ms || is_taken[metric]) continue;
    is_taken[metric] = true;
    take_line(file, rows.times_ms.size(), chunk, rows);
  }
  rows.times_ms.push_back(*earliest_ms);
  return true;
}

std::optional<Stamp> WideMerge::stamp_after(std::size_t file, const PlainText& text,
                                            std::uint64_t offset) {
  Cursor& cursor = cursors_[file];
  Input input = text.open(text.line_after(offset), text.bytes());
  for (std::string_view line; !(line = peek_line(input, kFrontBytes)).empty();) {
    if (const auto stamp = cursor.stamps.read(time_cell_of(line, cursor.file), 0)) return stamp;
    input.skip(line.size());
  }
  return std::nullopt;
}

std::optional<SampleCut> WideMerge::find_cut(std::span<const PlainText> texts, double share) {
  // The newline above the first row. A header of addresses may have been taken for that row.
  const auto top_of = [&](std::size_t file) -> std::uint64_t {
    return std::max<std::size_t>(1, cursors_[file].file.shape.header.bytes_before) - 1;
  };
  const std::size_t largest =
      std::ranges::max_element(texts, {}, &PlainText::bytes) - texts.begin();
  const auto at =
      stamp_after(largest, texts[largest], texts[largest].offset_at(share, top_of(largest)));
  if (!at || at->repeat_ms != 0) return std::nullopt;

  SampleCut cut{.time_ms = at->ms};
  for (std::size_t file = 0; file < texts.size(); ++file) {
    // Even in unsorted rows this ends at one that is not too early. Reading checks those above.
    std::uint64_t low = top_of(file);
    for (std::uint64_t high = texts[file].bytes(); low < high;) {
      const std::uint64_t middle = std::midpoint(low, high);
      const auto stamp = stamp_after(file, texts[file], middle);
      if (stamp && stamp->ms < at->ms) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    cut.offsets.push_back(texts[file].line_after(low));
  }
  return cut;
}

void WideMerge::confine(std::span<const PlainText> texts, const SampleRange& range,
                        const OnRead& on_read) {
  for (std::size_t file = 0; file < cursors_.size(); ++file) {
    Cursor& cursor = cursors_[file];
    cursor.input = texts[file].open(
        range.begin ? range.begin->offsets[file] : cursor.file.shape.header.bytes_before,
        range.end ? range.end->offsets[file] : texts[file].bytes(), on_read);
    if (range.begin) cursor.line_number = range.lines_before[file];
  }
  if (range.end) end_ms_ = range.end->time_ms;
}

bool WideMerge::read_chunk(std::size_t bytes, Chunk& chunk) {
  chunk.clear();
  WideRows rows{.line_counts = std::vector<std::int64_t>(cursors_.size())};
  const auto wants_more = [&] {
    const std::size_t count = rows.times_ms.size();
    return count < most_rows_ && (count < kWantedRows || chunk.text().size() < bytes);
  };
  while (wants_more() && add_row(chunk, rows)) continue;
  chunk.context = std::move(rows);
  return !chunk.records.empty();
}

}  // namespace gputally
