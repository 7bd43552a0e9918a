#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/cluster/samples/columns.hpp"
#include "analysis/cluster/samples/window.hpp"

namespace gputally::samples {

/// A window, with what its series made of it.
struct JudgedWindow {
  /// The column that told something, if any did, and its longest step that is no gap.
  struct Source {
    Column column;
    std::int64_t longest_step_ms = 0;
  };

  const Window& window;
  /// The same object throughout a pass.
  const Device& device;
  /// The input that first brought the device.
  std::size_t input = 0;
  /// Otherwise it follows the device's last window.
  bool begins_series = false;
  std::int64_t usual_step_ms = 0;
  Source util;
  Source power;
  std::int64_t longest_counter_step_ms = 0;
  /// For each row.
  std::span<const Activity> activity;
  /// With nothing here to tell a stall by, the utilisation from which there may be one.
  Fixed doubtful_util = INT32_MAX;
};

/// Sees every sample, once it is in order and its repeats are gone.
class Listener {
 public:
  virtual ~Listener() = default;

  /// The inputs are read from their start. Whatever came before is void. `owners` grows meanwhile.
  virtual void begin_pass(const std::vector<Owner>& owners) = 0;
  virtual void add(const JudgedWindow& judged) = 0;
};

}  // namespace gputally::samples
