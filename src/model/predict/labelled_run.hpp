#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/maybe.hpp"
#include "model/predict/network.hpp"

namespace gputally::predict {

/// What was measured while a network trained. Activity is the mean while busy, from 0 to 1.
struct Labels {
  /// The device's peak. Only a lower bound if the run ran out of memory.
  Maybe<> memory_mib;
  Maybe<> smact;
  Maybe<> smocc;
  Maybe<> drama;
  /// Missing if the input does not say.
  std::optional<bool> is_out_of_memory;
};

/// One entry of an input: a file's network, or a table's row. Its batch is `network.batch`. Nothing
/// in `network` depends on `labels`.
struct LabelledRun {
  Network network{};
  Labels labels{};
  /// The file that it came from.
  std::string path;
  /// The row's line in its table, or 0.
  std::int64_t line = 0;
  /// Why the row describes no network, in which case it has no operators; otherwise empty.
  std::string problem;
  /// The row lists no layers because its run failed, so its labels do not measure the network,
  /// which may still have been rebuilt from its name. Leave it out of fits and scores.
  bool is_failed_run = false;
};

}  // namespace gputally::predict
