#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/notice.hpp"
#include "model/slurm_site.hpp"

namespace gputally {

struct SiteQuestion {
  std::string cluster;
  bool is_local = true;
  Period window;
  /// Whether `PrivateData` lets the caller see them.
  bool tells_events = true;
  bool tells_reservations = true;
  /// Before this, Slurm may have purged either.
  Maybe<> kept_since_s;
};

/// From sinfo and sacctmgr. What they do not tell is left out, with a notice.
SlurmSite ask_site(const SiteQuestion& question, std::vector<Notice>& notices);

}  // namespace gputally
