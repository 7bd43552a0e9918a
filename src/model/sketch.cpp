#include "model/sketch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/vectorised.hpp"

namespace gputally {
namespace {

// The bits of a float are its logarithm, near enough: the exponent and the first eight bits of the
// mantissa make 256 bins for each doubling. The zeros have the bin before those.
constexpr int kDroppedBits = 15;
constexpr std::int32_t kBitsOfOne = std::bit_cast<std::int32_t>(1.0F) >> kDroppedBits;
/// The first bins take what is not to be counted there, and are emptied again.
constexpr std::int32_t kSpareBins = 8;
constexpr std::int32_t kFirstPositiveBin = kSpareBins + 1;
constexpr std::size_t kBins = kFirstPositiveBin + (std::size_t{31} * 256) + 1;
constexpr std::size_t kBlockReadings = 256;

std::int32_t bin_of(Fixed reading) {
  const std::int32_t bits =
      std::bit_cast<std::int32_t>(static_cast<float>(reading)) >> kDroppedBits;
  return std::max(bits - kBitsOfOne + kFirstPositiveBin, kSpareBins) & ~(reading >> 31);
}

/// Additions to one counter must wait for each other, and one reading often prevails, such as 0 or
/// 100%. So those in the first one's bin are counted apart, and go to the spare bins in turn.
GPUTALLY_VECTORISED void count_block(std::span<const Fixed> readings, std::int64_t* counts) {
  std::array<std::int32_t, kBlockReadings> bins;  // NOLINT(*-member-init): filled below
  const auto size = static_cast<std::int32_t>(readings.size());
  const std::int32_t first_bin = bin_of(readings.front());
  std::int32_t like_first = 0;
  for (std::int32_t at = 0; at < size; ++at) {
    const std::int32_t bin = bin_of(readings[at]);
    like_first += bin == first_bin ? 1 : 0;
    bins[at] = bin == first_bin ? at & (kSpareBins - 1) : bin;
  }
  counts[first_bin] += like_first;
  if (like_first == size) return;
#pragma GCC unroll 8
  for (std::int32_t at = 0; at < size; ++at) ++counts[bins[at]];
}

double least_in(std::size_t bin) {
  return std::bit_cast<float>((static_cast<std::int32_t>(bin - kFirstPositiveBin) + kBitsOfOne)
                              << kDroppedBits);
}

/// The roundest value near the bin's middle, so that readings of 100% come back as 100%.
double value_of(std::size_t bin) {
  if (bin < kFirstPositiveBin) return 0;
  const double low = least_in(bin);
  const double high = least_in(bin + 1);
  const double whole = std::ceil(low / kFixedPerUnit) * kFixedPerUnit;
  return (whole < high && high - low <= kFixedPerUnit ? whole : (low + high) / 2) / kFixedPerUnit;
}

}  // namespace

void Sketch::add(std::span<const Fixed> readings) {
  counts_.resize(kBins);
  for (std::size_t first = 0; first < readings.size(); first += kBlockReadings) {
    count_block(readings.subspan(first, std::min(kBlockReadings, readings.size() - first)),
                counts_.data());
  }
  std::fill_n(counts_.begin(), kSpareBins, 0);
}

void Sketch::add(Fixed reading, std::int64_t times) {
  counts_.resize(kBins);
  if (reading >= 0) counts_[bin_of(reading)] += times;
}

void Sketch::merge(const Sketch& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  std::ranges::transform(other.counts_, counts_, counts_.begin(), std::plus{});
}

std::int64_t Sketch::count() const { return std::reduce(counts_.begin(), counts_.end()); }

void Sketch::for_each_bin(const std::function<void(double, std::int64_t)>& visit) const {
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
    if (counts_[bin] > 0) visit(value_of(bin), counts_[bin]);
  }
}

Maybe<> Sketch::quantile(double fraction) const {
  auto rank = std::llround(fraction * static_cast<double>(count() - 1));
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
    rank -= counts_[bin];
    if (rank < 0 && counts_[bin] > 0) return value_of(bin);
  }
  return {};
}

Maybe<> Sketch::share_up_to(double limit) const {
  double below = 0;
  for_each_bin([&](double value, std::int64_t count) {
    below += value <= limit ? static_cast<double>(count) : 0;
  });
  return Maybe<>(below) / static_cast<double>(count());
}

}  // namespace gputally
