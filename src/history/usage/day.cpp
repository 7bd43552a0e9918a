#include "history/usage/day.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "analysis/cluster/samples/series.hpp"

namespace gputally::history {
namespace {

// A float's exponent and the first eight bits of its mantissa, as in a `Sketch`.
constexpr int kBitsBelowBin = 15;
constexpr std::int32_t kBinBeforeOne = (std::bit_cast<std::int32_t>(1.0F) >> kBitsBelowBin) - 1;

}  // namespace

std::int64_t Bin::number_of(Fixed reading) {
  const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(reading));
  return std::max(0, (bits >> kBitsBelowBin) - kBinBeforeOne);
}

Fixed Bin::least_in(std::int64_t number) {
  const auto bits = static_cast<std::int32_t>((number + kBinBeforeOne) << kBitsBelowBin);
  return static_cast<Fixed>(std::min<double>(std::bit_cast<float>(bits), INT32_MAX));
}

bool Day::overlaps(const Day& other) const {
  for (std::size_t i = 0; i < kSampleChannel; ++i) {
    const std::vector<Span>& spans = channels[i].spans;
    for (const Span& span : other.channels[i].spans) {
      const auto next = span_reaching(spans, span.first.time_ms);
      if (next != spans.end() && next->first.time_ms <= span.last.time_ms) return true;
    }
  }
  return false;
}

void Day::merge(Day other) {
  const auto append = [](auto& list, const auto& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  // The longer of the two knows better.
  if (step_ms == 0 || (other.step_ms > 0 && other.owners.size() > owners.size()))
    step_ms = other.step_ms;
  counter_resets += other.counter_resets;
  shows_stalls |= other.shows_stalls;
  append(owners, other.owners);
  for (std::size_t i = 0; i < kChannelCount; ++i) {
    Channel& channel = channels[i];
    append(channel.spans, other.channels[i].spans);
    append(channel.changes, other.channels[i].changes);
    append(channel.cells, other.channels[i].cells);
    append(channel.energy, other.channels[i].energy);
    for (const Bin& bin : other.channels[i].bins) channel.count_of_bin(bin.number) += bin.count;
  }
  put_in_order();

  // Only the samples' spans can overlap, when different metrics were read in the same time.
  std::vector<Span>& spans = channels[kSampleChannel].spans;
  for (const Span& span : std::exchange(spans, {})) {
    if (spans.empty() || spans.back().last.time_ms < span.first.time_ms) {
      spans.push_back(span);
    } else if (spans.back().last.time_ms < span.last.time_ms) {
      spans.back().last = span.last;
    }
  }
}

void Day::put_in_order() {
  // Of two owners from the same instant, the one with a name comes first.
  std::ranges::stable_sort(owners, {},
                           [](const Cell& cell) { return std::pair(cell.first_ms, -cell.tag); });
  for (Channel& channel : channels) {
    std::ranges::sort(channel.spans, {}, [](const Span& span) { return span.first.time_ms; });
    std::ranges::sort(channel.changes, {}, &Change::time_ms);
    for (auto* cells : {&channel.cells, &channel.energy})
      std::ranges::stable_sort(*cells, {}, &Cell::first_ms);
  }
}

std::int64_t Day::last_ms() const { return std::ranges::max(owners, {}, &Cell::last_ms).last_ms; }

std::int64_t& Channel::count_of_bin(std::int64_t number) {
  auto bin = std::ranges::lower_bound(bins, number, {}, &Bin::number);
  if (bin == bins.end() || bin->number != number) bin = bins.insert(bin, {.number = number});
  return bin->count;
}

Cell& CellFiller::at(std::vector<Cell>& cells, std::int64_t time_ms, std::int64_t tag,
                     std::int64_t length_ms) {
  if (time_ms >= end_ms_) {
    first_open_ = cells.size();
    end_ms_ = (samples::steps_in(time_ms, length_ms) + 1) * length_ms;
    if (edges_ms_ != nullptr && !edges_ms_->empty() && edges_ms_->back() > time_ms)
      end_ms_ = std::min(end_ms_, *std::ranges::upper_bound(*edges_ms_, time_ms));
  }
  std::size_t at = first_open_;
  while (at < cells.size() && cells[at].tag != tag) ++at;
  if (at == cells.size()) cells.push_back({.first_ms = time_ms, .tag = tag});
  cells[at].last_ms = time_ms;
  return cells[at];
}

bool CellFiller::add_step(std::vector<Cell>& cells, std::size_t channel, const SpanEnd& from,
                          const SpanEnd& to) {
  const samples::Trace::Reading earlier{.time_ms = from.time_ms, .value = from.value};
  const samples::Trace::Reading later{.time_ms = to.time_ms, .value = to.value};
  const bool is_counter = channel == kCounterChannel;
  if (is_counter && samples::was_reset(earlier, later)) {
    close();
    return false;
  }
  const auto energy_until = is_counter ? samples::counted_until : samples::metered_until;
  for (std::int64_t time_ms = from.time_ms; time_ms < to.time_ms;) {
    Cell& cell = at(cells, time_ms, from.state);
    cell.last_ms = std::min(to.time_ms, end_ms_);
    cell.sum += energy_until(earlier, later, cell.last_ms) - energy_until(earlier, later, time_ms);
    cell.count += cell.last_ms - time_ms;
    time_ms = cell.last_ms;
  }
  return true;
}

}  // namespace gputally::history
