#pragma once

#include "report/tune/power_report.hpp"

namespace gputally::power_sections {

/// `the least energy within a slowdown of 5%`.
std::string aim_of(const PowerObjective& objective);

/// Each limit that was measured, and the chart of their costs.
Section limits(const PowerStudy& study);
/// What every objective would choose from the same measurements.
Section objectives(const PowerStudy& study);
/// For a study that has `chase`.
Section chase(const PowerStudy& study);

}  // namespace gputally::power_sections
