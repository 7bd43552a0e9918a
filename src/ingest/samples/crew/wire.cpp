#include "ingest/samples/crew/wire.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "analysis/cluster/samples/series.hpp"
#include "base/error.hpp"
#include "base/symbols.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gputally::wire {
namespace {

/// Raise it with any change to what travels, or to how samples are summed up.
constexpr int kWireFormat = 1;
constexpr std::string_view kOpening = "gputally ";

std::string first_line_of(std::string_view kind) {
  return fmt::format("{}{} {}, format {}.{}.{}{}\n", kOpening, version(), kind, kWireFormat,
                     kMetricCount, sizeof(samples::Piece),
                     std::endian::native == std::endian::little ? "le" : "be");
}

[[noreturn]] void refuse_as_damaged() {
  throw Error("a message between this process and a worker arrived damaged",
              "Run it again. If that recurs, check the workers' memory and network.");
}

/// Stands for the zone's rules, which come from each machine's own files.
std::uint64_t mark_of_rules(const TimeZone& zone) {
  constexpr int kDaysSince1970 = 80 * 365;
  std::uint64_t mark = 0;
  for (int day = 0; day < kDaysSince1970; ++day)
    mark = (31 * mark) + std::bit_cast<std::uint64_t>(zone.to_wall_s(day * kDay));
  return mark;
}

struct CountedReading {
  std::int64_t reading = 0;
  std::uint64_t count = 0;
};

}  // namespace

std::uint64_t checksum_of(std::string_view message) {
  std::uint64_t checksum = 0;
  std::memcpy(&checksum, message.data() + message.size() - sizeof checksum, sizeof checksum);
  return checksum;
}

Writer::Writer(std::string_view kind) : message_(first_line_of(kind)) {}

std::string Writer::seal() && {
  const std::uint64_t checksum = hash_text(message_);
  bytes(&checksum, sizeof checksum);
  return std::move(message_);
}

Reader::Reader(std::string_view kind, std::string_view message) {
  const std::string expected = first_line_of(kind);
  if (!message.starts_with(kOpening) || !contains(message, "\n")) refuse_as_damaged();
  if (!message.starts_with(expected)) {
    throw Error(fmt::format(R"(a message says "{}" where "{}" was expected)",
                            excerpt(take_until(message, '\n'), 80), trim(expected)),
                "Install the same version of gputally here and on every worker.");
  }
  if (message.size() < expected.size() + sizeof(std::uint64_t)) refuse_as_damaged();
  rest_ = message.substr(0, message.size() - sizeof(std::uint64_t));
  if (hash_text(rest_) != checksum_of(message)) refuse_as_damaged();
  rest_.remove_prefix(expected.size());
}

void Reader::expect(std::size_t bytes) const {
  if (bytes > rest_.size()) refuse_as_damaged();
}

void Reader::bytes(void* data, std::size_t size) {
  expect(size);
  std::memcpy(data, rest_.data(), size);
  rest_.remove_prefix(size);
}

void Writer::special(const TimeZone& zone) {
  std::pair named(zone.name(), mark_of_rules(zone));
  carry(*this, named);
}

void Reader::special(TimeZone& zone) {
  std::pair<std::string, std::uint64_t> named;
  carry(*this, named);
  zone = TimeZone::named(named.first);
  if (mark_of_rules(zone) == named.second) return;
  throw Error(fmt::format("a worker has other rules for the time zone {}", named.first),
              "Bring the package tzdata to the same version on every machine.");
}

void Writer::special(const Sketch& sketch) {
  std::vector<CountedReading> bins;
  sketch.for_each_bin([&](double value, std::int64_t count) {
    // The value is a whole reading or a bin's middle, so this is in its bin.
    bins.push_back({.reading = static_cast<std::int64_t>((value * kFixedPerUnit) + 0.25),
                    .count = static_cast<std::uint64_t>(count)});
  });
  carry(*this, bins);
}

void Reader::special(Sketch& sketch) {
  std::vector<CountedReading> bins;
  carry(*this, bins);
  for (const CountedReading& bin : bins)
    sketch.add(static_cast<Fixed>(bin.reading), static_cast<std::int64_t>(bin.count));
}

}  // namespace gputally::wire
