#pragma once

#include <string>
#include <vector>

#include <gputally/work_counter.hpp>

#include "app/common/output.hpp"
#include "app/measuring/measuring_request.hpp"
#include "base/maybe.hpp"

namespace gputally {

struct RunRequest {
  std::vector<std::string> command;
  /// gputally's own, as they were typed.
  std::vector<std::string> flags;
  MeasuringRequest measuring;
  OutputRequest output;
  std::string summary_path;
  std::string record_folder;
  bool is_quiet = false;

  /// In place of the settings'.
  std::string price_source;
  std::string carbon_source;

  /// The work that the whole job does comes from one of these three.
  Maybe<> units;
  std::string units_path;
  WorkCounterOptions counter;
  std::string unit_name;
};

/// Runs the command and ends as it did. This process only waits: all that can crash or hang, which
/// is all the measuring, happens in another.
[[noreturn]] void run_and_measure(const RunRequest& request);

}  // namespace gputally
