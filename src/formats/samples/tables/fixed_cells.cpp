#include "formats/samples/tables/fixed_cells.hpp"

#include <algorithm>
#include <array>

#include "formats/samples/tables/words.hpp"

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/samples/tables/fixed_cells.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gputally::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR

UnreadCells read_cells(const CellList& cells, char mark, FixedRange range, Fixed* readings) {
  UnreadCells unread;
  for (std::size_t at = 0; at < cells.count; ++at) {
    const std::uint64_t fixed = words::thousandths(cells[at], mark);
    readings[at] = fixed - range.least < range.count ? static_cast<Fixed>(fixed) : kNoReading;
    if (readings[at] == kNoReading) ++(cells[at].empty() ? unread.empty : unread.refused);
  }
  return unread;
}

#else

// Each cell has a lane of 32 bits, which holds four of its characters or a number.
using Tag = hn::CappedTag<std::uint32_t, kSpareReadings>;
using Lanes = hn::Vec<Tag>;
template <typename Lane>
using TagOf = hn::Repartition<Lane, Tag>;

/// A thousand times more would not fit a lane, and is beyond the range of any metric.
constexpr std::uint32_t kGreatestWhole = UINT32_MAX / 1000;

template <typename Lane>
HWY_INLINE auto as(auto vector) {
  return hn::BitCast(TagOf<Lane>(), vector);
}
HWY_INLINE Lanes each(std::uint32_t lane) { return hn::Set(Tag(), lane); }

/// Multiplies the halves of each lane by those of `weights`, and adds the two.
HWY_INLINE Lanes weigh_halves(Lanes halves, Lanes weights) {
  return as<std::uint32_t>(hn::WidenMulPairwiseAdd(TagOf<std::int32_t>(), as<std::int16_t>(halves),
                                                   as<std::int16_t>(weights)));
}

/// The same for the two bytes of each half.
HWY_INLINE Lanes weigh_bytes(Lanes bytes, Lanes weights) {
  return as<std::uint32_t>(hn::SatWidenMulPairwiseAdd(
      TagOf<std::int16_t>(), as<std::uint8_t>(bytes), as<std::int8_t>(weights)));
}

HWY_INLINE Lanes value_of(Lanes digits) {
  return weigh_halves(weigh_bytes(digits, each(0x010a010a)), each(0x00010064));
}

/// Not zero in each byte that is no digit.
HWY_INLINE Lanes other_bytes(Lanes digits) {
  return as<std::uint32_t>(
      hn::SaturatedSub(as<std::uint8_t>(digits), as<std::uint8_t>(each(0x09090909))));
}

/// `head` and `tail` are the halves of `words::digits_of`; a mark can only be in the tail. Makes
/// `faults` other than zero where a cell is no such number.
HWY_INLINE Lanes thousandths(Lanes head, Lanes tail, Lanes mark, Lanes& faults) {
  const Lanes zero = each(0);
  const auto is_mark = hn::Eq(as<std::uint8_t>(tail), as<std::uint8_t>(mark));
  const auto join = [&](Lanes digits, Lanes head_weight) HWY_ATTR {
    return weigh_halves(hn::Or(value_of(head), hn::ShiftLeft<16>(value_of(digits))),
                        hn::Or(head_weight, each(0x00010000)));
  };
  if (hn::AllFalse(TagOf<std::uint8_t>(), is_mark)) {
    faults = hn::Or3(faults, other_bytes(head), other_bytes(tail));
    return hn::Mul(hn::Min(join(tail, each(10'000)), each(kGreatestWhole)), each(1000));
  }
  const Lanes marks = as<std::uint32_t>(hn::VecFromMask(TagOf<std::uint8_t>(), is_mark));
  const Lanes unmarked = hn::AndNot(marks, tail);
  const Lanes mark_bits = hn::And(marks, each(0x01010101));
  const Lanes below_mark = hn::Sub(mark_bits, each(1));
  const auto is_whole = hn::Eq(marks, zero);
  // A second mark is a fault, and so is one at the very end.
  const Lanes stray_marks = hn::And(mark_bits, hn::Or(below_mark, each(0x01000000)));
  faults = hn::Or3(hn::Or(faults, stray_marks), other_bytes(head), other_bytes(unmarked));

  // The digits before the mark move up into its place, which also tells the scale.
  const Lanes before = hn::IfThenZeroElse(is_whole, hn::And(unmarked, below_mark));
  const Lanes value = join(hn::Or(hn::Xor(unmarked, before), hn::ShiftLeft<8>(before)),
                           hn::IfThenElse(is_whole, each(10'000), each(1000)));
  const Lanes scale = weigh_halves(weigh_bytes(mark_bits, each(0x00640a01)), each(0x00010001));
  return hn::Mul(hn::IfThenElse(is_whole, hn::Min(value, each(kGreatestWhole)), value),
                 hn::IfThenElse(is_whole, each(1000), scale));
}

/// The first eight bytes of each cell, and 8 less its size, which wraps around.
struct Gathered {
  std::array<std::uint64_t, kMostFixedCells + kSpareReadings> texts;
  std::array<std::uint32_t, kMostFixedCells + kSpareReadings> spares;
};

HWY_INLINE void gather(const CellList& cells, std::size_t stride, Gathered& HWY_RESTRICT into) {
  const char* const text = cells.text.data();
  const std::int32_t* const offsets = cells.offsets;
  const std::size_t count = cells.count;
  const auto spare = [&](std::size_t at) {
    return static_cast<std::uint32_t>(offsets[at] - offsets[at + 1] + 9);
  };
  HWY_UNROLL(8)
  for (std::size_t at = 0; at < count; ++at) {
    into.texts[at] = words::load(text + 1 + offsets[at * stride]);
    if (stride != 1) into.spares[at] = spare(at * stride);
  }
  if (stride == 1) {
    for (std::size_t at = 0; at < count; ++at) into.spares[at] = spare(at);
  }
  // Empty cells fill the last vector.
  std::fill_n(&into.texts[count], hn::Lanes(Tag()), 0);
  std::fill_n(&into.spares[count], hn::Lanes(Tag()), words::kBytes);
}

UnreadCells read_cells(const CellList& cells, char mark, FixedRange range, Fixed* readings) {
  Gathered gathered;  // NOLINT(*-member-init): only what is written is read
  if (cells.stride == 1) {
    gather(cells, 1, gathered);
  } else {
    gather(cells, cells.stride, gathered);
  }

  const Tag tag;
  const TagOf<std::uint64_t> wide;
  const Lanes marks = each(0x01010101U * static_cast<std::uint8_t>(mark ^ '0'));
  const Lanes least = each(static_cast<std::uint32_t>(range.least));
  const Lanes in_range = each(static_cast<std::uint32_t>(range.count));
  const auto digits_at = [&](std::size_t first, auto shifts) HWY_ATTR {
    const auto text = hn::LoadU(wide, &gathered.texts[first]);
    return as<std::uint32_t>(
        hn::Shl(hn::Xor(text, hn::Set(wide, words::in_each_byte('0'))), shifts));
  };
  const std::size_t count = cells.count;
  std::size_t at = 0;
  std::size_t empty = 0;
  std::size_t read = 0;
  for (; at < count; at += hn::Lanes(tag)) {
    const Lanes spares = hn::LoadU(tag, &gathered.spares[at]);
    const Lanes shifts = hn::ShiftLeft<3>(hn::And(spares, each(7)));
    const Lanes lower = digits_at(at, hn::PromoteLowerTo(wide, shifts));
    const Lanes upper = digits_at(at + hn::Lanes(wide), hn::PromoteUpperTo(wide, shifts));
    Lanes faults = hn::ShiftRight<3>(spares);
    const Lanes fixed = thousandths(hn::ConcatEven(tag, upper, lower),
                                    hn::ConcatOdd(tag, upper, lower), marks, faults);
    const auto is_read = hn::And(hn::Eq(faults, each(0)), hn::Lt(hn::Sub(fixed, least), in_range));
    hn::StoreU(hn::Or(fixed, hn::VecFromMask(tag, hn::Not(is_read))), tag,
               reinterpret_cast<std::uint32_t*>(readings + at));
    read += hn::CountTrue(tag, is_read);
    empty += hn::CountTrue(tag, hn::Eq(spares, each(words::kBytes)));
  }
  return {.empty = static_cast<std::int64_t>(empty - (at - count)),
          .refused = static_cast<std::int64_t>(at - read - empty)};
}

#endif

}  // namespace
}  // namespace gputally::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gputally {

HWY_EXPORT(read_cells);

UnreadCells read_fixed_cells(const CellList& cells, char mark, FixedRange range, Fixed* readings) {
  return HWY_DYNAMIC_DISPATCH(read_cells)(cells, mark, range, readings);
}

}  // namespace gputally
#endif
