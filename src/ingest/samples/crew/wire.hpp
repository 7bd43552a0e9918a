#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "model/sketch.hpp"

/// Values as bytes, for another process of the same build. Nothing here is meant to be stored.
namespace gputally::wire {

/// For a struct that cannot be copied bytewise, how many fields it has. The compiler checks that,
/// so that no new field can stay behind. A class with private ones offers `members()` instead.
template <typename T>
inline constexpr std::size_t kFieldCount = 0;

template <std::size_t kCount>
auto fields_of(auto& value) {
  if constexpr (kCount == 2) {
    auto& [a, b] = value;
    return std::tie(a, b);
  } else if constexpr (kCount == 3) {
    auto& [a, b, c] = value;
    return std::tie(a, b, c);
  } else if constexpr (kCount == 4) {
    auto& [a, b, c, d] = value;
    return std::tie(a, b, c, d);
  } else if constexpr (kCount == 5) {
    auto& [a, b, c, d, e] = value;
    return std::tie(a, b, c, d, e);
  } else if constexpr (kCount == 6) {
    auto& [a, b, c, d, e, f] = value;
    return std::tie(a, b, c, d, e, f);
  } else if constexpr (kCount == 7) {
    auto& [a, b, c, d, e, f, g] = value;
    return std::tie(a, b, c, d, e, f, g);
  } else if constexpr (kCount == 8) {
    auto& [a, b, c, d, e, f, g, h] = value;
    return std::tie(a, b, c, d, e, f, g, h);
  } else if constexpr (kCount == 9) {
    auto& [a, b, c, d, e, f, g, h, i] = value;
    return std::tie(a, b, c, d, e, f, g, h, i);
  } else if constexpr (kCount == 10) {
    auto& [a, b, c, d, e, f, g, h, i, j] = value;
    return std::tie(a, b, c, d, e, f, g, h, i, j);
  } else if constexpr (kCount == 11) {
    auto& [a, b, c, d, e, f, g, h, i, j, k] = value;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k);
  } else if constexpr (kCount == 12) {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l] = value;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l);
  } else {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m] = value;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m);
  }
}

/// A message is a line that names its kind and versions, the values, and a checksum.
class Writer {
 public:
  static constexpr bool kReads = false;

  explicit Writer(std::string_view kind);

  void bytes(const void* data, std::size_t size) {
    message_.append(static_cast<const char*>(data), size);
  }
  static void expect(std::size_t /*bytes*/) {}
  void special(const TimeZone& zone);
  void special(const Sketch& sketch);
  std::string seal() &&;

 private:
  std::string message_;
};

class Reader {
 public:
  static constexpr bool kReads = true;

  /// Throws unless the message is whole, of that kind, and from this version.
  Reader(std::string_view kind, std::string_view message);

  void bytes(void* data, std::size_t size);
  void expect(std::size_t bytes) const;
  /// Throws if this machine has other rules for the zone.
  void special(TimeZone& zone);
  void special(Sketch& sketch);

 private:
  std::string_view rest_;
};

/// Of a sealed message.
std::uint64_t checksum_of(std::string_view message);

template <typename Side, typename T>
void carry(Side& side, T& value);

void carry_each(auto& side, auto&& tuple) {
  std::apply([&](auto&... each) { (carry(side, each), ...); }, tuple);
}

template <typename Side, typename List>
void carry_list(Side& side, List& list) {
  using Item = List::value_type;
  std::size_t size = list.size();
  carry(side, size);
  side.expect(size);
  list.resize(size);
  if constexpr (std::is_trivially_copyable_v<Item> && requires { list.data(); }) {
    if (size > 0) side.bytes(list.data(), size * sizeof(Item));
  } else {
    for (Item& item : list) carry(side, item);
  }
}

/// Writes the value, or reads into it.
template <typename Side, typename T>
void carry(Side& side, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    side.bytes(&value, sizeof value);
  } else if constexpr (requires { side.special(value); }) {
    side.special(value);
  } else if constexpr (requires { value.members(); }) {
    carry_each(side, value.members());
  } else if constexpr (kFieldCount<T> > 0) {
    carry_each(side, fields_of<kFieldCount<T>>(value));
  } else if constexpr (requires { typename std::tuple_size<T>::value_type; }) {
    carry_each(side, value);
  } else if constexpr (requires { value.has_value(); }) {
    bool is_there = value.has_value();
    carry(side, is_there);
    if (is_there) carry(side, value ? *value : value.emplace());
  } else if constexpr (requires { typename T::mapped_type; }) {
    std::vector<std::pair<typename T::key_type, typename T::mapped_type>> entries(value.begin(),
                                                                                  value.end());
    carry_list(side, entries);
    if constexpr (Side::kReads) value = T(entries.begin(), entries.end());
  } else {
    carry_list(side, value);
  }
}

}  // namespace gputally::wire
