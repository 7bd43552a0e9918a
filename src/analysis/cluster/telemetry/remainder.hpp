#pragma once

namespace gputally {

/// What `parts_s` leave of `whole_s`. What only the rounding of their sum leaves is 0, so that a
/// job seen throughout is not shown with 5e-16 unobserved hours.
[[nodiscard]] inline double remainder_s(double whole_s, double parts_s) {
  const double rest_s = whole_s - parts_s;
  return rest_s > whole_s * 1e-9 ? rest_s : 0;
}

}  // namespace gputally
