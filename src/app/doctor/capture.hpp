#pragma once

#include <string>

#include "app/doctor/examination.hpp"

namespace gputally::doctor {

/// Every reading, as JSON that the stand-in for NVML can replay. It names no user or process.
std::string capture_of(const Examination& examination);

}  // namespace gputally::doctor
