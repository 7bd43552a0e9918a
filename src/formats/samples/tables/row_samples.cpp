#include "formats/samples/tables/row_samples.hpp"

#include <algorithm>
#include <utility>

#include "formats/samples/slice_rule.hpp"

namespace gputally {
namespace {

using enum Role;

std::string_view cell_at(std::string_view text, const std::int32_t* offsets, std::size_t column) {
  return {text.data() + offsets[column] + 1, text.data() + offsets[column + 1]};
}

}  // namespace

RowSamples::RowSamples(const SampleTableSpec& spec, ParsePath path)
    : spec_(spec),
      is_tuned_(path == ParsePath::kTuned && spec.shape.header.dialect.delimiter.size() == 1 &&
                spec.columns[kTime] && !spec.columns[kDate]),
      time_column_(spec.columns[kTime].value_or(0)),
      width_(spec.shape.width()),
      value_columns_(spec.columns.is_long() ? 1 : spec.columns.readings().size()),
      has_counter_or_value_(spec.columns.is_long() || spec.columns.counter()),
      rows_(spec.shape),
      stamps_(spec.stamps),
      sources_(spec) {
  const auto reading_of = [&](const ReadingColumn& reading) {
    return Reading{.column = reading.column,
                   .parser = {reading.measure, spec.stamps.conventions.decimal_mark}};
  };
  std::ranges::transform(spec.columns.readings(), std::back_inserter(readings_), reading_of);
  if (const auto& counter = spec.columns.counter()) counter_ = reading_of(*counter);
}

void RowSamples::parse(const Chunk& chunk, SampleBatch& batch) {
  places_ = std::any_cast<RowPlaces>(&chunk.context);
  row_count_ = 0;
  sources_.forget_if_many();
  if (is_tuned_ && !contains(chunk.text(), "\"")) {
    parse_tuned(chunk, batch);
  } else {
    rows_.start(chunk);
    make_room(rows_.line_count(), batch);
    parse_plain(chunk, 0, batch);
  }
  source_of_row_.resize(row_count_);
  if (spec_.columns[kSlice]) drop_slice_readings(batch);
  groups_.make_blocks(source_of_row_, sources_, column_length_, batch);
  batch.counts.front().rows = static_cast<std::int64_t>(row_count_) + batch.counts.front().rejected;
  batch.has_local_times =
      stamps_.has_read_local_times() || (places_ != nullptr && places_->has_local_times);
}

/// Of a slice's row, only what it repeats of its card is kept.
void RowSamples::drop_slice_readings(SampleBatch& batch) const {
  for (std::size_t row = 0; row < row_count_; ++row) {
    const RowSource& source = sources_[source_of_row_[row]];
    if (!source.is_slice || (spec_.columns.is_long() && !source.value)) continue;
    for (std::size_t at = 0; at < value_columns_; ++at) {
      const auto metric =
          (readings_.empty() ? *source.value : readings_[at].parser).measure().metric;
      Fixed& value = value_at(row, at, batch);
      if (!metric || slice_rule(*metric) == SliceRule::kWhole || value == kNoReading) continue;
      value = kNoReading;
      ++batch.missing[index_of(*metric)];
    }
  }
}

void RowSamples::make_room(std::size_t lines, SampleBatch& batch) {
  batch.counts.front().lines = static_cast<std::int64_t>(lines);
  column_length_ = lines + kSpareReadings;
  source_of_row_.resize(lines);
  batch.values.resize(value_columns_ * column_length_);
  if (spec_.has_times()) batch.times_ms.resize(lines);
  if (has_counter_or_value_) batch.energy_mj.resize(lines);
}

void RowSamples::parse_tuned(const Chunk& chunk, SampleBatch& batch) {
  find_separators(chunk, spec_.shape.header.dialect.delimiter.front(), separators_);
  const std::string_view text = chunk.text();
  const std::size_t lines = separators_.line_ends.size() - 1;
  make_room(lines, batch);
  const std::size_t ended_lines = text.ends_with('\n') ? lines : lines - 1;
  for (std::size_t line = 0; line < lines;) {
    const std::size_t count =
        read_like_lines(text, line, std::min(line + kMostFixedCells, ended_lines), batch);
    line += count;
    if (count == 0) read_unusual_line(text, line++, batch);
  }
}

void RowSamples::read_unusual_line(std::string_view text, std::size_t line, SampleBatch& batch) {
  const std::size_t begin = separators_.offsets[separators_.line_ends[line]] + 1;
  const std::size_t end = separators_.offsets[separators_.line_ends[line + 1]] + 1;
  unusual_line_.clear();
  unusual_line_.append(text.substr(begin, end - begin));
  rows_.start(unusual_line_);
  try {
    parse_plain(unusual_line_, line, batch);
  } catch (const InputError& error) {
    throw InputError(error.what(), error.remedy(), static_cast<std::int64_t>(line) + 1);
  }
}

void RowSamples::read_short_line(std::string_view text, const std::int32_t* offsets,
                                 std::size_t cells, SampleBatch& batch) const {
  for (std::size_t at = 0; at < readings_.size(); ++at) {
    const auto& [column, parser] = readings_[at];
    const std::string_view cell = column < cells ? cell_at(text, offsets, column) : "";
    const Fixed value = value_at(row_count_, at, batch) = parser.read_quickly(cell);
    if (value == kNoReading) count_missing(parser, cell, batch);
  }
}

/// Whether a line with another number of cells than the header can do without the plain path.
bool RowSamples::is_usable(std::string_view text, const std::int32_t* offsets,
                           std::size_t cells) const {
  if (!trim(cell_at(text, offsets, cells - 1)).empty()) return false;
  if (cells == width_ + 1) return true;
  const auto is_reached = [&](const RoleInfo& info) { return spec_.columns[info.role] < cells; };
  return spec_.shape.has_short_rows && cells < width_ &&
         std::ranges::all_of(all_roles(), is_reached);
}

/// Lines are alike if they have as many cells, and times that are quick to read. Keeps those times.
std::size_t RowSamples::count_like_lines(std::string_view text, std::size_t first, std::size_t end,
                                         std::int64_t* times_ms) {
  const std::int32_t* const line_ends = separators_.line_ends.data();
  const std::size_t cells = line_ends[first + 1] - line_ends[first];
  const std::int32_t* offsets = &separators_.offsets[line_ends[first]];
  const bool has_usual_width = cells == width_;
  const std::size_t time_column = time_column_;
  const RowPlace* const places = places_ == nullptr ? nullptr : places_->of_line.data();
  std::size_t line = first;
  for (; line < end; ++line, offsets += cells) {
    if (std::cmp_not_equal(line_ends[line + 1] - line_ends[line], cells)) break;
    if (!has_usual_width && !is_usable(text, offsets, cells)) break;
    const std::int64_t time_ms = places == nullptr
                                     ? stamps_.read_quickly(cell_at(text, offsets, time_column))
                                     : places[line].time_ms.value_or(StampReader::kUnusual);
    if (time_ms < 0) break;
    *times_ms++ = time_ms;
  }
  return line - first;
}

std::size_t RowSamples::read_like_lines(std::string_view text, std::size_t first, std::size_t end,
                                        SampleBatch& batch) {
  const std::size_t first_row = row_count_;
  const std::size_t count = count_like_lines(text, first, end, &batch.times_ms[first_row]);
  if (count == 0) return 0;
  const std::size_t cells = separators_.line_ends[first + 1] - separators_.line_ends[first];
  const std::int32_t* const offsets = &separators_.offsets[separators_.line_ends[first]];

  sources_.find_quickly({.text = text, .offsets = offsets, .stride = cells, .count = count},
                        places_ == nullptr ? nullptr : &places_->of_line[first],
                        &source_of_row_[first_row], batch);
  const bool has_short_rows = spec_.shape.has_short_rows;
  for (std::size_t at = 0; at < readings_.size() && !has_short_rows; ++at) {
    const auto& [column, parser] = readings_[at];
    batch.missing[index_of(parser.measure().metric.value_or(Metric{}))] += parser.read_quickly(
        {.text = text, .offsets = offsets + column, .stride = cells, .count = count},
        &value_at(first_row, at, batch));
  }
  for (std::size_t line = 0; line < count && (has_short_rows || has_counter_or_value_); ++line) {
    row_count_ = first_row + line;
    const std::int32_t* const of_line = offsets + (line * cells);
    if (has_short_rows) read_short_line(text, of_line, std::min(cells, width_), batch);
    if (has_counter_or_value_)
      read_counter_or_value(Row(text, of_line), sources_[source_of_row_[row_count_]], batch);
  }
  row_count_ = first_row + count;
  return count;
}

/// `rows_` has started on `chunk`.
void RowSamples::parse_plain(const Chunk& chunk, std::size_t lines_before, SampleBatch& batch) {
  while (rows_.next()) {
    if (is_on_date_line(rows_, spec_.shape)) continue;
    const std::size_t line = lines_before + rows_.line_number() - 1;
    std::string_view fault;
    if (rows_.is_broken()) {
      fault = rows_.fault();
    } else if (rows_.text().end() == chunk.text().end() &&
               spec_.torn_end.is_torn(rows_.row()[width_ - 1])) {
      fault = TornEnd::kReason;
    } else {
      fault = read_row(rows_.row(), line, batch);
    }
    if (!fault.empty())
      batch.counts.front().reject(static_cast<std::int64_t>(line) + 1, fault, rows_.text());
  }
}

std::string_view RowSamples::read_row(const Row& row, std::size_t line, SampleBatch& batch) {
  RowPlace place = places_ == nullptr ? RowPlace{} : places_->of_line[line];
  if (!place.time_ms && spec_.columns[kTime]) {
    if (const auto stamp = stamps_.read(spec_.time_text(row), static_cast<std::int64_t>(line) + 1))
      place.time_ms = stamp->ms;
  }
  if (place.time_ms) {
    batch.times_ms[row_count_] = *place.time_ms;
  } else if (spec_.has_times()) {
    return kUnreadableTime;
  }
  const std::uint32_t source = sources_.find(row, place.position, batch);
  std::size_t at = 0;
  for (const Reading& reading : readings_) {
    const Fixed value = reading.parser.read(row[reading.column]);
    if (value == kNoReading) count_missing(reading.parser, row[reading.column], batch);
    value_at(row_count_, at++, batch) = value;
  }
  if (has_counter_or_value_) read_counter_or_value(row, sources_[source], batch);
  source_of_row_[row_count_++] = source;
  return {};
}

void RowSamples::read_counter_or_value(const Row& row, const RowSource& source,
                                       SampleBatch& batch) const {
  if (counter_) {
    batch.energy_mj[row_count_] = counter_->parser.read_counter_mj(row[counter_->column]);
    return;
  }
  if (!source.value) return;
  const std::string_view cell = row[spec_.columns[kValue].value_or(0)];
  if (!source.value->measure().metric) {
    batch.energy_mj[row_count_] = source.value->read_counter_mj(cell);
    return;
  }
  batch.values[row_count_] = source.value->read(cell);
  if (batch.values[row_count_] == kNoReading) count_missing(*source.value, cell, batch);
}

void RowSamples::count_missing(const ReadingParser& parser, std::string_view cell,
                               SampleBatch& batch) const {
  // A row that ends early is of a node with fewer GPUs.
  if (spec_.shape.has_short_rows && trim(cell).empty()) return;
  if (const auto metric = parser.measure().metric) ++batch.missing[index_of(*metric)];
}

}  // namespace gputally
