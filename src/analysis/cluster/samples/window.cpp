#include "analysis/cluster/samples/window.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "analysis/cluster/samples/columns.hpp"
#include "base/prefetch.hpp"
#include "base/vectorised.hpp"

namespace gputally::samples {
namespace {

GPUTALLY_VECTORISED std::size_t count_rising(std::span<const std::int64_t> times_ms) {
  std::int64_t signs = 0;
  for (std::size_t row = 1; row < times_ms.size(); ++row)
    signs |= times_ms[row] - times_ms[row - 1] - 1;
  if (signs >= 0) return times_ms.size();
  return std::ranges::adjacent_find(times_ms, std::greater_equal{}) - times_ms.begin() + 1;
}

/// The first row from `row` on that has no reading, or else `end`.
std::size_t find_empty(const Rows& rows, std::size_t row, std::size_t end) {
  for (std::size_t k = 0; k < rows.metrics.size() && rows.row_stride == 1; ++k) {
    if (!has_missing({rows.values + (k * rows.metric_stride) + row, end - row})) return end;
  }
  while (row < end && !rows.is_empty(row)) ++row;
  return row;
}

}  // namespace

bool Rows::is_empty(std::size_t row) const {
  for (std::size_t k = 0; k < metrics.size(); ++k) {
    if (value(row, k) >= 0) return false;
  }
  return true;
}

Rows Rows::first(std::size_t rows) const {
  Rows part = *this;
  part.count = rows;
  return part;
}

Rows Rows::after(std::size_t rows) const {
  Rows rest = *this;
  rest.count -= rows;
  if (rest.count == 0) return rest;
  rest.times_ms += rows;
  rest.values += rows * row_stride;
  if (counter_mj != nullptr) rest.counter_mj += rows;
  return rest;
}

Fixed* Window::column_to_fill(Metric metric) {
  std::uint8_t& place = places_[index_of(metric)];
  if (place == 0) {
    metrics_.push_back(metric);
    place = static_cast<std::uint8_t>(metrics_.size());
    values_.resize(place * kRows, kNoReading);
  }
  return &values_[(place - 1) * kRows];
}

std::span<const Fixed> Window::column(Metric metric) const {
  const std::size_t place = places_[index_of(metric)];
  return place == 0 ? std::span<const Fixed>{}
                    : std::span(values_).subspan((place - 1) * kRows, size_);
}

void Window::set_owner(std::size_t row, OwnerId owner) {
  if (!owners_.empty() && owners_.back().row == row) owners_.pop_back();
  if (owners_.empty() || owners_.back().owner != owner)
    owners_.push_back({.row = row, .owner = owner});
}

std::size_t Window::append(const Rows& rows) {
  const std::size_t most = std::min(rows.count, kRows - size_);
  if (most == 0 || (!empty() && rows.times_ms[0] <= times_ms_[size_ - 1])) return 0;
  const bool ends_at_once = most > 1 && rows.times_ms[1] <= rows.times_ms[0];
  const std::size_t count = ends_at_once ? 1 : count_rising({rows.times_ms, most});
  const std::size_t first = size_;
  for (std::size_t row = 0; row < count;) {
    const std::size_t end = rows.skips_empty_rows ? find_empty(rows, row, count) : count;
    copy(rows, row, end);
    row = end;
    while (row < count && rows.is_empty(row)) ++row;
  }
  if (size_ > first) set_owner(first, rows.owner);
  return count;
}

void Window::copy(const Rows& rows, std::size_t begin, std::size_t end) {
  const std::size_t count = end - begin;
  const std::size_t first = std::exchange(size_, size_ + count);
  times_ms_.resize(kRows);
  std::copy_n(rows.times_ms + begin, count, &times_ms_[first]);
  const std::size_t stride = rows.row_stride;
  for (std::size_t k = 0; k < rows.metrics.size(); ++k) {
    Fixed* const column = column_to_fill(rows.metrics[k]) + first;
    const Fixed* const values = rows.values + (begin * stride) + (k * rows.metric_stride);
    if (stride == 1) {
      std::copy_n(values, count, column);
    } else {
      for (std::size_t row = 0; row < count; ++row) column[row] = values[row * stride];
    }
  }
  if (rows.counter_mj != nullptr) {
    counter_mj_.resize(kRows, -1);
    std::copy_n(rows.counter_mj + begin, count, &counter_mj_[first]);
  }
}

void Window::complete_last(const Rows& rows, Repeats& repeats) {
  const auto complete = [&](auto& held, auto reading) {
    if (held < 0) {
      held = reading;
    } else if (reading >= 0) {
      ++repeats.readings;
      repeats.with_other_values += reading == held ? 0 : 1;
    }
  };
  for (std::size_t k = 0; k < rows.metrics.size(); ++k)
    complete(column_to_fill(rows.metrics[k])[size_ - 1], rows.value(0, k));
  if (rows.counter_mj != nullptr) {
    counter_mj_.resize(kRows, -1);
    complete(counter_mj_[size_ - 1], *rows.counter_mj);
  }
  const OwnerId held = owners_.back().owner;
  if (rows.owner != kNoOwner && rows.owner != held)
    set_owner(size_ - 1, held == kNoOwner ? rows.owner : kSeveralOwners);
}

void Window::prefetch(std::size_t rows) const {
  if (empty()) return;
  // If they fill the window, all of it is summed up.
  const std::size_t first = size_ + rows > kRows ? 0 : size_ - 1;
  const std::size_t count = std::min(size_ + rows, kRows) - first;
  gputally::prefetch(metrics_.data());
  gputally::prefetch(owners_.data());
  gputally::prefetch(&times_ms_[first], count);
  for (std::size_t column = 0; column < values_.size(); column += kRows)
    gputally::prefetch(&values_[column + first], count);
}

void Window::clear() {
  size_ = 0;
  metrics_.clear();
  places_ = {};
  values_.clear();
  counter_mj_.clear();
  owners_.clear();
}

}  // namespace gputally::samples
