// A day as bytes: one zstd frame with a checksum, around whole numbers of 7 bits a byte, lowest
// first. A list is its length and then a column for each member, since like numbers pack well. A
// column is a common factor, and then the multiples of it by which each value differs from a base.

#include <algorithm>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>

#include <zstd.h>

#include "analysis/cluster/samples/steps.hpp"
#include "base/error.hpp"
#include "history/usage/day.hpp"

namespace gputally::history {
namespace {

__extension__ using Bits = unsigned __int128;

constexpr std::int64_t kRecordVersion = 1;
/// Before compression. A GPU that changes its state ten times a second needs 2 MiB.
constexpr std::size_t kLargestRecordBytes = std::size_t{256} << 20;

/// Channels go by name, so that the catalogue of metrics may grow.
std::string_view channel_name(std::size_t channel) {
  if (channel < kMetricCount) return info_of(static_cast<Metric>(channel)).key;
  return channel == kCounterChannel ? "counter_mj" : "samples";
}

class DayWriter {
 public:
  void number(Int128 value) {
    // The sign goes into the lowest bit.
    auto bits = static_cast<Bits>(value < 0 ? (-2 * value) - 1 : 2 * value);
    for (; bits >= 0x80; bits >>= 7) bytes.push_back(static_cast<char>(bits | 0x80));
    bytes.push_back(static_cast<char>(bits));
  }
  void length(const auto& list) { number(std::ssize(list)); }

  void column(const auto& list, const auto& member, const auto& base_of) {
    differences_.clear();
    Int128 factor = 0;
    for (std::size_t i = 0; i < list.size(); ++i) {
      Int128 other = differences_.emplace_back(Int128{std::invoke(member, list[i])} - base_of(i));
      while (other != 0 && factor != 1) factor = std::exchange(other, factor % other);
      factor = std::max(factor, -factor);
    }
    number(factor);
    if (factor == 0) return;
    for (const Int128 difference : differences_) number(difference / factor);
  }

  std::string bytes;

 private:
  std::vector<Int128> differences_;
};

/// Throws `std::out_of_range` at the end of its bytes.
class DayReader {
 public:
  explicit DayReader(std::string_view bytes) : bytes_(bytes) {}

  template <typename Whole>
  void number(Whole& value) {
    value = static_cast<Whole>(next());
  }
  void length(auto& list) {
    const Bits count = next();
    // Every entry of a list takes a byte in its first column.
    if (count > bytes_.size() - at_) throw std::out_of_range("length");
    list.resize(static_cast<std::size_t>(count));
  }

  void column(auto& list, const auto& member, const auto& base_of) {
    const Bits factor = next();
    for (std::size_t i = 0; i < list.size(); ++i) {
      auto& value = std::invoke(member, list[i]);
      value = static_cast<std::remove_reference_t<decltype(value)>>(
          static_cast<Bits>(base_of(i)) + (factor == 0 ? 0 : factor * next()));
    }
  }

  [[nodiscard]] bool is_at_end() const { return at_ == bytes_.size(); }

 private:
  /// A negative number wraps round.
  Bits next() {
    Bits bits = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_.at(at_++));
      bits |= Bits{byte & 0x7FU} << (shift % 128);
      if (byte < 0x80) return (bits >> 1) ^ -(bits & 1);
    }
  }

  std::string_view bytes_;
  std::size_t at_ = 0;
};

/// The layout, which serves for writing and for reading.
template <typename Io>
class DayLayout {
 public:
  DayLayout(Io& io, Day& day) : io_(io), day_(day) {}

  void head() {
    io_.number(day_.step_ms);
    io_.number(day_.counter_resets);
    io_.number(day_.shows_stalls);
    cells(day_.owners);
  }

  void channel(Channel& channel) {
    io_.length(channel.spans);
    for (const auto end : {&Span::first, &Span::last}) {
      const auto of_end = [end](auto member) {
        return [=](auto& span) -> auto& { return span.*end.*member; };
      };
      column(channel.spans, of_end(&SpanEnd::time_ms), day_.number * kDayMs);
      for (const auto member : {&SpanEnd::value, &SpanEnd::state, &SpanEnd::longest_step_ms})
        column(channel.spans, of_end(member));
    }
    column(channel.spans, &Span::gap_ms);
    io_.length(channel.changes);
    column(channel.changes, &Change::time_ms, day_.number * kDayMs);
    column(channel.changes, &Change::value);
    cells(channel.cells);
    cells(channel.energy);
    io_.length(channel.bins);
    for (const auto member : {&Bin::number, &Bin::count}) column(channel.bins, member);
  }

 private:
  /// Each value's base is the one before it.
  void column(auto& list, const auto& member, std::int64_t first_base = 0) {
    io_.column(list, member, [&](std::size_t i) -> Int128 {
      return i == 0 ? first_base : std::invoke(member, list[i - 1]);
    });
  }

  void cells(std::vector<Cell>& list) {
    io_.length(list);
    column(list, &Cell::first_ms, day_.number * kDayMs);
    io_.column(list, &Cell::last_ms, [&](std::size_t i) { return list[i].first_ms; });
    for (const auto member : {&Cell::tag, &Cell::count, &Cell::sum, &Cell::highest})
      column(list, member);
    column(list, &Cell::sum_of_squares);
  }

  Io& io_;
  Day& day_;
};

/// Whether replaying it is safe. The checksum has found any accident, so this is for a forgery.
bool is_sound(const Day& day) {
  constexpr std::int64_t kMostCount = kDayMs;
  constexpr std::int64_t kMostSum = std::int64_t{1} << 56;
  const auto is_within = [](auto value, auto most) { return value >= 0 && value <= most; };
  const auto is_in_day = [&](std::int64_t time_ms) { return day_of(time_ms) == day.number; };
  const auto are_cells = [&](const std::vector<Cell>& cells, std::int64_t most_tag) {
    return std::ranges::is_sorted(cells, {}, &Cell::first_ms) &&
           std::ranges::all_of(cells, [&](const Cell& cell) {
             return is_in_day(cell.first_ms) && cell.last_ms >= cell.first_ms &&
                    cell.last_ms <= (day.number + 1) * kDayMs && is_within(cell.tag, most_tag) &&
                    cell.count > 0 && cell.count <= kMostCount && is_within(cell.sum, kMostSum) &&
                    is_within(cell.highest, INT32_MAX) &&
                    is_within(cell.sum_of_squares, Int128{1} << 90);
           });
  };
  const auto is_channel = [&](const Channel& channel) {
    const bool is_counter = &channel == &day.channels[kCounterChannel];
    const bool is_xid = &channel == &day.channels[index_of(Metric::kXid)];
    std::int64_t reached_ms = INT64_MIN;
    const auto is_end = [&](const SpanEnd& end) {
      return is_in_day(end.time_ms) && end.time_ms >= std::exchange(reached_ms, end.time_ms) &&
             is_within(end.value, is_counter ? INT64_MAX : INT32_MAX) &&
             is_within(end.state, state::kNone) &&
             is_within(end.longest_step_ms, samples::kStepsInGap * samples::kLongestUsualStepMs);
    };
    const auto is_span = [&](const Span& span) { return is_end(span.first) && is_end(span.last); };
    const auto is_change = [&](const Change& change) {
      return is_in_day(change.time_ms) &&
             is_within(change.value, is_xid ? INT32_MAX : state::kNone);
    };
    const auto is_bin = [&](const Bin& bin) {
      return is_within(bin.number, Bin::kCount - 1) && is_within(bin.count, kMostCount);
    };
    return std::ranges::all_of(channel.spans, is_span) &&
           std::ranges::is_sorted(channel.changes, {}, &Change::time_ms) &&
           std::ranges::all_of(channel.changes, is_change) &&
           are_cells(channel.cells, state::kNone) &&
           are_cells(channel.energy, state::of(Activity::kStalled)) &&
           std::ranges::all_of(channel.bins, is_bin);
  };
  return !day.owners.empty() && are_cells(day.owners, INT64_MAX) &&
         is_within(day.counter_resets, kMostCount) && std::ranges::all_of(day.channels, is_channel);
}

Day read_day(DayReader& reader, std::int64_t number) {
  Day day{.number = number};
  DayLayout layout(reader, day);
  for (const std::int64_t expected : {kRecordVersion, number}) {
    std::int64_t found = 0;
    reader.number(found);
    if (found != expected) throw std::out_of_range("head");
  }
  layout.head();
  while (!reader.is_at_end()) {
    std::string name;
    reader.length(name);
    for (char& letter : name) reader.number(letter);
    std::size_t channel = 0;
    while (channel < kChannelCount && channel_name(channel) != name) ++channel;
    layout.channel(day.channels.at(channel));
  }
  return day;
}

}  // namespace

std::string encode(Day day) {
  day.put_in_order();
  DayWriter writer;
  DayLayout layout(writer, day);
  writer.number(kRecordVersion);
  writer.number(day.number);
  layout.head();
  for (std::size_t i = 0; i < kChannelCount; ++i) {
    Channel& channel = day.channels[i];
    if (channel.spans.empty()) continue;
    writer.length(channel_name(i));
    for (const char letter : channel_name(i)) writer.number(letter);
    layout.channel(channel);
  }

  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!zstd) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  std::string record(ZSTD_compressBound(writer.bytes.size()), '\0');
  const std::size_t size = ZSTD_compress2(zstd.get(), record.data(), record.size(),
                                          writer.bytes.data(), writer.bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  if (writer.bytes.size() > kLargestRecordBytes) {
    throw Error("one day of a GPU's samples is too much for a store, even when summed up",
                "Log at most a hundred samples a second.");
  }
  record.resize(size);
  return record;
}

std::optional<Day> decode(std::string_view record, std::int64_t number) {
  const auto size = ZSTD_getFrameContentSize(record.data(), record.size());
  if (size > kLargestRecordBytes) return std::nullopt;
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, record.data(), record.size()) != size)
    return std::nullopt;
  try {
    DayReader reader(bytes);
    Day day = read_day(reader, number);
    if (is_sound(day)) return day;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace gputally::history
