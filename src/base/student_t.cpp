#include "base/student_t.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace gputally {
namespace {

/// The chance that Student's t lies within `sqrt(freedom) * tan(angle)` of 0, by the finite series
/// 26.7.3 and 26.7.4 of Abramowitz and Stegun.
double chance_within(double angle, std::size_t freedom) {
  const bool is_odd = freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double term = is_odd ? cosine : 1;
  double sum = 0;
  for (std::size_t next = is_odd ? 3 : 2; next <= freedom; next += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(next - 1) / static_cast<double>(next);
  }
  const double series = std::sin(angle) * sum;
  return is_odd ? (angle + series) * 2 / std::numbers::pi : series;
}

}  // namespace

double student_t(double confidence, std::size_t freedom) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 50; ++step) {
    const double middle = std::midpoint(low, high);
    (chance_within(middle, freedom) < confidence ? low : high) = middle;
  }
  return std::sqrt(static_cast<double>(freedom)) * std::tan(low);
}

}  // namespace gputally
