#pragma once

#include <string>

#include "app/common/output.hpp"
#include "app/doctor/examination.hpp"

namespace gputally {

struct DoctorRequest {
  doctor::Scope scope;
  /// Written only by a check.
  std::string capture_path = "gputally-capture.json";
  OutputRequest output;
};

/// Throws `FailedThresholds`, after its report, if a check fails.
void run_doctor(const DoctorRequest& request);

}  // namespace gputally
