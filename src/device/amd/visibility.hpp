#pragma once

#include <vector>

#include "device/amd/processor.hpp"

namespace gputally::device::amd {

using Processors = std::vector<const Processor*>;

/// All of them, in the order in which the runtime would number them.
Processors in_runtime_order(const std::vector<Processor>& all);

/// Those that the job can use, in the order of its own numbers. Three filters apply in turn: the
/// device files that it may open, `ROCR_VISIBLE_DEVICES`, and HIP's variable.
Processors visible_among(const std::vector<Processor>& all, std::vector<Warning>& warnings);

}  // namespace gputally::device::amd
