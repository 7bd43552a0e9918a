#pragma once

#include <cassert>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>

namespace gputally {

/// A number that may be missing, in the space of the number alone. With std::optional a table of
/// a million jobs would be half as large again.
template <std::floating_point T = double>
class Maybe {
 public:
  constexpr Maybe() = default;
  // NOLINTBEGIN(google-explicit-constructor): converts as std::optional does
  constexpr Maybe(std::nullopt_t /*missing*/) {}
  /// NaN gives a missing value, so that 0/0 is never shown as a figure.
  constexpr Maybe(T value) : value_(value) {}
  // NOLINTEND(google-explicit-constructor)

  static constexpr Maybe from(std::optional<T> number) { return number ? Maybe(*number) : Maybe(); }

  constexpr explicit operator bool() const { return !std::isnan(value_); }
  constexpr T operator*() const {
    assert(*this);
    return value_;
  }
  [[nodiscard]] constexpr T value_or(T fallback) const { return *this ? value_ : fallback; }
  [[nodiscard]] constexpr Maybe or_else(Maybe other) const { return *this ? *this : other; }
  [[nodiscard]] constexpr Maybe<double> widened() const { return static_cast<double>(value_); }
  [[nodiscard]] constexpr std::optional<T> to_optional() const {
    return *this ? std::optional<T>(value_) : std::nullopt;
  }

  friend constexpr bool operator==(Maybe a, Maybe b) { return a.value_ == b.value_ || (!a && !b); }
  /// Missing if either side is.
  friend constexpr Maybe operator+(Maybe a, Maybe b) { return a.value_ + b.value_; }
  friend constexpr Maybe operator-(Maybe a, Maybe b) { return a.value_ - b.value_; }
  friend constexpr Maybe operator*(Maybe a, Maybe b) { return a.value_ * b.value_; }
  /// Also missing if the divisor is zero.
  friend constexpr Maybe operator/(Maybe a, Maybe b) {
    return b.value_ == 0 ? Maybe{} : Maybe{a.value_ / b.value_};
  }
  /// False if either side is missing.
  friend constexpr bool operator<(Maybe a, Maybe b) { return a.value_ < b.value_; }
  friend constexpr bool operator>(Maybe a, Maybe b) { return a.value_ > b.value_; }
  friend constexpr bool operator<=(Maybe a, Maybe b) { return a.value_ <= b.value_; }
  friend constexpr bool operator>=(Maybe a, Maybe b) { return a.value_ >= b.value_; }

 private:
  T value_ = std::numeric_limits<T>::quiet_NaN();
};

/// The smaller or larger of the values that are present.
constexpr Maybe<> least(Maybe<> a, Maybe<> b) { return !a || b < a ? b : a; }
constexpr Maybe<> greatest(Maybe<> a, Maybe<> b) { return !a || b > a ? b : a; }

}  // namespace gputally
