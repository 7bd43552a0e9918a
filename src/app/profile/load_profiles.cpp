#include "app/profile/load_profiles.hpp"

#include "base/temporary_folder.hpp"
#include "launch/profilers/nsys_export.hpp"

namespace gputally::profile {

ProfileOptions usual_profile_options() {
  return {.with_nsys_export = [](const std::string& report, const auto& read) {
    const TemporaryFolder folder;
    const std::string database = folder.path() / "report.sqlite";
    launch::export_nsys_report(report, database);
    read(database);
  }};
}

Profiles load_profiles(const std::vector<std::string>& paths) {
  return read_profiles(paths, usual_profile_options());
}

}  // namespace gputally::profile
