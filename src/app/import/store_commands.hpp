#pragma once

#include <string>
#include <vector>

#include "app/common/output.hpp"
#include "history/store_file.hpp"
#include "settings/settings.hpp"

namespace gputally {

struct StoreRequest {
  std::string store;
  SettingsFlags settings;
  double patience_s = history::kUsualPatienceSeconds;
  OutputRequest output;
};

/// `gputally store info`, `prune` and `forget`.
void run_store_info(const StoreRequest& request);
void run_store_prune(const StoreRequest& request, const std::string& before);
void run_store_forget(const StoreRequest& request, const std::vector<std::string>& users);

}  // namespace gputally
