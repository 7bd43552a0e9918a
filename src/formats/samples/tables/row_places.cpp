#include "formats/samples/tables/row_places.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace gputally {
namespace {

using enum Role;

constexpr std::size_t kMostGpus = 32;
/// nvidia-smi asks one GPU after another, which takes about a millisecond but can take far longer.
constexpr std::int64_t kUsualInnerStepMs = 5;
constexpr std::int64_t kLongestInnerStepMs = 500;

/// The usual number of rows in a tick, given which rows after the first begin one; 1 if they vary.
std::uint32_t usual_tick_size(const std::vector<bool>& begins_tick) {
  std::vector<std::uint32_t> sizes{1};
  for (const bool begins : begins_tick) {
    if (begins) sizes.push_back(0);
    ++sizes.back();
  }
  // The last may be cut short.
  if (sizes.size() > 1) sizes.pop_back();
  std::ranges::sort(sizes);
  const std::uint32_t usual = sizes[sizes.size() / 2];
  const bool is_regular = 2 * std::ranges::count(sizes, usual) >= std::ssize(sizes);
  return is_regular && usual <= kMostGpus ? usual : 1;
}

/// Between the rows of the first node; none if their times are too coarse to tell ticks apart.
std::vector<std::int64_t> steps_ms(const SampleTableSpec& spec, const FirstRows& first) {
  StampReader stamps(spec.stamps);
  const auto node = spec.columns[kNode];
  std::vector<std::int64_t> steps;
  std::optional<std::int64_t> last_ms;
  for (const FirstRows::Entry& row : first.rows) {
    if (node && row.cells[*node] != first.rows.front().cells[*node]) continue;
    const auto stamp = stamps.read(spec.time_text(row.cells), 0);
    if (!stamp) continue;
    if (stamp->is_coarse) return {};
    if (last_ms) steps.push_back(std::abs(stamp->ms - *last_ms));
    last_ms = stamp->ms;
  }
  return steps;
}

}  // namespace

Ticks find_ticks(const SampleTableSpec& spec, const FirstRows& first) {
  std::vector<bool> begins_tick;
  if (!spec.columns[kTime]) {
    for (std::size_t row = 1; row < first.rows.size(); ++row)
      begins_tick.push_back(first.rows[row].follows_break);
    if (std::ranges::count(begins_tick, true) == 0) return {};
    return {.gpus = usual_tick_size(begins_tick)};
  }
  const std::vector<std::int64_t> steps = steps_ms(spec, first);
  if (steps.empty()) return {};
  std::vector<std::int64_t> falling = steps;
  std::ranges::sort(falling, std::greater{});
  // However many GPUs there are, this is a step between ticks, and seldom one of the log's pauses.
  const std::int64_t interval_ms = falling[falling.size() / (kMostGpus + 1)];
  const std::int64_t inner_ms = std::clamp(interval_ms / 4, kUsualInnerStepMs, kLongestInnerStepMs);
  for (const std::int64_t step : steps) begins_tick.push_back(step > inner_ms);
  return {.gpus = usual_tick_size(begins_tick), .longest_inner_step_ms = inner_ms};
}

RowPlacer::RowPlacer(const SampleTableSpec& spec, std::string_view above)
    : spec_(spec), rows_(spec.shape), stamps_(spec.stamps) {
  while (!above.empty()) {
    const std::string_view line = take_until(above, '\n');
    if (is_date_line(line)) read_date_line(line);
  }
}

bool RowPlacer::is_needed(const SampleTableSpec& spec) {
  const bool may_repeat_hour = spec.columns[kTime] && spec.options.zone &&
                               (!spec.stamps.is_numeric || spec.stamps.scale.is_spreadsheet_days);
  return needs_all_rows(spec) || may_repeat_hour;
}

RowPlaces RowPlacer::place(const Chunk& chunk) {
  rows_.start(chunk);
  RowPlaces places{.of_line = std::vector<RowPlace>(rows_.line_count())};
  try {
    while (rows_.next()) {
      const std::int64_t line = rows_.line_number();
      if (is_on_date_line(rows_, spec_.shape)) {
        read_date_line(rows_.text());
        continue;
      }
      const bool follows_break = std::exchange(last_row_line_, line) + 1 < line;
      if (follows_break && !spec_.columns[kTime]) tick_of_node_.clear();
      if (!rows_.is_broken()) {
        places.of_line[line - 1] = place_row(rows_.row(), line);
      } else if (!spec_.columns[kNode]) {
        next_position("", -1);
      }
    }
  } catch (const InputError&) {
    // The parser meets the fault again, where its line in the file is known.
    return places;
  }
  last_row_line_ -= static_cast<std::int64_t>(rows_.line_count());
  places.has_local_times = stamps_.has_read_local_times();
  return places;
}

void RowPlacer::read_date_line(std::string_view line) {
  if (!spec_.has_date_lines) return;
  const auto stamp = stamps_.read(trim(line), 0);
  date_ms_ = stamp ? std::optional(repeated_hour_.resolve("", *stamp)) : std::nullopt;
}

RowPlace RowPlacer::place_row(const Row& row, std::int64_t line) {
  const auto label = [&](Role role) {
    return spec_.columns[role] ? row[*spec_.columns[role]] : "";
  };
  if (!spec_.columns[kTime])
    return {.time_ms = date_ms_, .position = next_position(label(kNode), -1)};

  // Within a minute that repeats, the quick way would not tell so.
  const bool may_hurry = repeated_hour_.is_far_from({}) && !spec_.columns[kDate];
  padded_time_.clear();
  padded_time_.append(label(kTime));
  const std::int64_t quick_ms = may_hurry ? stamps_.read_quickly(padded_time_.text()) : -1;
  const auto stamp =
      quick_ms >= 0 ? Stamp{.ms = quick_ms} : stamps_.read(spec_.time_text(row), line);
  if (!stamp) return {.position = next_position(label(kNode), -1)};

  const std::uint32_t position = next_position(label(kNode), stamp->ms);
  if (repeated_hour_.is_far_from(*stamp)) return {.time_ms = stamp->ms, .position = position};
  std::string series = std::to_string(position);
  for (const Role role : {kNode, kGpu, kUuid, kMetric}) series.append("\n").append(label(role));
  return {.time_ms = repeated_hour_.resolve(series, *stamp), .position = position};
}

/// `time_ms` is negative if it is unknown.
std::uint32_t RowPlacer::next_position(std::string_view node, std::int64_t time_ms) {
  const std::uint32_t gpus = spec_.ticks.gpus;
  if (gpus == 1) return 0;
  auto found = tick_of_node_.find(node);
  if (found == tick_of_node_.end()) found = tick_of_node_.emplace(node, Tick{}).first;
  Tick& tick = found->second;
  if (spec_.ticks.longest_inner_step_ms >= 0 && time_ms >= 0) {
    const std::int64_t step_ms = std::abs(time_ms - std::exchange(tick.last_ms, time_ms));
    // Unreadable rows beyond the end of the last tick began this one.
    if (step_ms > spec_.ticks.longest_inner_step_ms)
      tick.rows = std::min(tick.unreadable_rows, std::max(tick.rows, gpus) - gpus);
    tick.unreadable_rows = 0;
  } else {
    ++tick.unreadable_rows;
  }
  return tick.rows++ % gpus;
}

}  // namespace gputally
