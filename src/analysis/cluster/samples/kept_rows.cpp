#include "analysis/cluster/samples/kept_rows.hpp"

#include <algorithm>
#include <span>

namespace gputally::samples {

KeptRows KeptRows::of(const Window& window) {
  KeptRows kept;
  const auto metrics = window.metrics();
  const auto owners = window.owners();
  Rows all{.metrics = metrics,
           .count = window.size(),
           .times_ms = window.times_ms().data(),
           .values = metrics.empty() ? nullptr : window.column(metrics.front()).data(),
           .row_stride = metrics.empty() ? 0U : 1U,
           .metric_stride = Window::kRows,
           .counter_mj = window.counter_mj().empty() ? nullptr : window.counter_mj().data()};
  for (std::size_t turn = 0; turn < owners.size(); ++turn) {
    all.owner = owners[turn].owner;
    const std::size_t end = turn + 1 < owners.size() ? owners[turn + 1].row : window.size();
    kept.add(all.first(end).after(owners[turn].row), 0);
  }
  return kept;
}

void KeptRows::add(const Rows& rows, std::size_t region) {
  const Run run{.rows = runs.empty() ? 0 : runs.back().rows,
                .owner = rows.owner,
                .input = static_cast<std::uint32_t>(rows.input),
                .region = static_cast<std::uint32_t>(region),
                .metrics = static_cast<std::uint8_t>(rows.metrics.size()),
                .has_counter = rows.counter_mj != nullptr,
                .skips_empty_rows = rows.skips_empty_rows};
  if (runs.empty() || run != runs.back() ||
      !std::ranges::equal(std::span(metrics).last(run.metrics), rows.metrics)) {
    runs.emplace_back(run).rows = 0;
    metrics.insert(metrics.end(), rows.metrics.begin(), rows.metrics.end());
  }
  runs.back().rows += static_cast<std::uint32_t>(rows.count);
  times_ms.insert(times_ms.end(), rows.times_ms, rows.times_ms + rows.count);
  if (run.has_counter)
    counter_mj.insert(counter_mj.end(), rows.counter_mj, rows.counter_mj + rows.count);
  for (std::size_t row = 0; row < rows.count; ++row) {
    for (std::size_t k = 0; k < run.metrics; ++k) values.push_back(rows.value(row, k));
  }
}

void KeptRows::for_each(const std::function<void(const Rows&, std::size_t)>& visit) const {
  const Metric* metric = metrics.data();
  const std::int64_t* time_ms = times_ms.data();
  const Fixed* value = values.data();
  const std::int64_t* counter = counter_mj.data();
  for (const Run& run : runs) {
    visit({.metrics = {metric, run.metrics},
           .count = run.rows,
           .times_ms = time_ms,
           .values = value,
           .row_stride = run.metrics,
           .counter_mj = run.has_counter ? counter : nullptr,
           .skips_empty_rows = run.skips_empty_rows,
           .owner = run.owner,
           .input = run.input},
          run.region);
    metric += run.metrics;
    time_ms += run.rows;
    value += std::size_t{run.rows} * run.metrics;
    counter += run.has_counter ? run.rows : 0;
  }
}

}  // namespace gputally::samples
