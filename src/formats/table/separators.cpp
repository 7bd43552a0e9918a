#include "formats/table/separators.hpp"

#include <algorithm>
#include <array>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/table/separators.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gputally::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kBlockBytes = 64;
constexpr std::size_t kSpanBytes = 64 * kBlockBytes;

/// A bit for each byte of the block that equals `wanted`.
HWY_INLINE std::uint64_t matches(const char* block, char wanted) {
  const hn::CappedTag<std::uint8_t, kBlockBytes> tag;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(block);
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < kBlockBytes; at += hn::Lanes(tag)) {
    const auto equal =
        hn::Eq(hn::LoadU(tag, bytes + at), hn::Set(tag, static_cast<std::uint8_t>(wanted)));
    std::uint64_t part = 0;
    hn::StoreMaskBits(tag, equal, reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << at;
  }
  return bits;
}

/// For each byte, the places of its set bits.
alignas(32) constexpr auto kPlacesOfBits = [] {
  std::array<std::array<std::int32_t, 8>, 256> table{};
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    for (std::int32_t place = 0, count = 0; place < 8; ++place) {
      if ((bits >> place & 1) != 0) table[bits][count++] = place;
    }
  }
  return table;
}();

/// Writes the offsets of a block's set bits, and up to eight entries more. Since that takes no
/// branch, the lengths of cells need not be predictable. Returns the end of the offsets.
HWY_INLINE std::int32_t* write_offsets(std::uint64_t bits, std::size_t block, std::int32_t* out) {
  const hn::CappedTag<std::int32_t, 8> tag;
  auto base = hn::Set(tag, static_cast<std::int32_t>(block));
  HWY_UNROLL(8)
  for (std::size_t part = 0; part < 8; ++part, bits >>= 8) {
    const std::uint64_t byte = bits & 0xff;
    for (std::size_t at = 0; at < 8; at += hn::Lanes(tag))
      hn::StoreU(hn::Add(base, hn::Load(tag, &kPlacesOfBits[byte][at])), tag, out + at);
    out += hwy::PopCount(byte);
    base = hn::Add(base, hn::Set(tag, 8));
  }
  return out;
}

void scan(std::string_view text, char delimiter, Separators& separators) {
  std::vector<std::int32_t>& offsets = separators.offsets;
  if (offsets.size() < text.size() + kBlockBytes) offsets.resize(text.size() + kBlockBytes);
  std::int32_t* const out = offsets.data();
  out[0] = -1;
  separators.line_ends.assign(1, 0);

  std::int32_t* next = out + 1;
  for (std::size_t block = 0; block < text.size();) {
    // Lines are collected for many blocks at a time, so that the inner loop calls nothing.
    std::array<std::int32_t, kSpanBytes + 1> line_ends;  // NOLINT(*-member-init): filled below
    std::int32_t* next_line = line_ends.data();
    const std::size_t end = std::min(text.size(), block + kSpanBytes);
    for (; block < end; block += kBlockBytes) {
      std::uint64_t newlines = matches(text.data() + block, '\n');
      std::uint64_t all = newlines | matches(text.data() + block, delimiter);
      if (HWY_UNLIKELY(end - block < kBlockBytes)) {
        all &= (std::uint64_t{1} << (end - block)) - 1;
        newlines &= all;
      }
      // Whether a block has a newline is hard to predict, but it seldom has two.
      do {
        *next_line = static_cast<std::int32_t>(next - out) +
                     static_cast<std::int32_t>(hwy::PopCount(all & (newlines - 1) & ~newlines));
        next_line += newlines != 0 ? 1 : 0;
        newlines &= newlines - 1;
      } while (newlines != 0);
      next = write_offsets(all, block, next);
    }
    separators.line_ends.insert(separators.line_ends.end(), line_ends.data(), next_line);
  }
  if (!text.empty() && !text.ends_with('\n')) {
    *next = static_cast<std::int32_t>(text.size());
    separators.line_ends.push_back(static_cast<std::int32_t>(next - out));
  }
}

}  // namespace
}  // namespace gputally::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gputally {

HWY_EXPORT(scan);

void find_separators(const Chunk& chunk, char delimiter, Separators& separators) {
  HWY_DYNAMIC_DISPATCH(scan)(chunk.text(), delimiter, separators);
}

}  // namespace gputally
#endif
