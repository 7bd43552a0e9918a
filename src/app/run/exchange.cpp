#include "app/run/exchange.hpp"

#include <cerrno>
#include <chrono>
#include <fstream>
#include <iterator>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include <fmt/format.h>
#include <sys/stat.h>

#include "app/run/wire.hpp"
#include "base/output_file.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace gputally::run {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kPollStep{100};
/// For an earlier teller, which may have died in the act.
constexpr double kTellingS = 6;

/// A part is `part-FIRST_RANK-RANKS`. A teller's claim is the folder `told-RANKS`, which is empty
/// until it has finished.
struct Listing {
  std::vector<fs::path> parts;
  std::int64_t ranks = 0;
  std::vector<fs::path> claims;
};

/// Empty once the folder has been removed.
Listing list(const fs::path& folder) {
  Listing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with("told-")) listing.claims.push_back(entry->path());
    const auto ranks = parse_digits(std::string_view(name).substr(name.rfind('-') + 1));
    // A file that is still being written has a suffix after a dot.
    if (!name.starts_with("part-") || contains(name, ".") || !ranks) continue;
    listing.parts.push_back(entry->path());
    listing.ranks += *ranks;
  }
  return listing;
}

/// False if it exists already, or its parent does not.
bool make_folder(const fs::path& path) {
  if (mkdir(path.c_str(), 0700) == 0) return true;
  if (errno == EEXIST || errno == ENOENT) return false;
  throw std::system_error(errno, std::generic_category(), "cannot create " + path.string());
}

bool becomes_true(double wait_s, const std::function<bool()>& condition) {
  for (const double until_s = monotonic_s() + wait_s; !condition();
       std::this_thread::sleep_for(kPollStep)) {
    if (monotonic_s() > until_s) return false;
  }
  return true;
}

job::JobUse read_parts(const Listing& listing) {
  std::vector<job::JobUse> parts;
  for (const fs::path& path : listing.parts) {
    std::ifstream file(path);
    parts.push_back(decode<job::JobUse>(std::string(std::istreambuf_iterator<char>(file), {})));
  }
  return job::combine(std::move(parts));
}

/// If a step runs gputally again before the last run is whole, that has a folder of its own.
fs::path leave_part(fs::path folder, const job::JobUse& own) {
  const std::string name = fmt::format("part-{}-{}", own.ranks.front().rank, own.ranks.size());
  while (fs::exists(folder / name)) folder += '+';
  make_folder(folder);
  write_file(folder / name, encode(own));
  return folder;
}

}  // namespace

void merge_parts(const Exchange& exchange, const job::JobUse& own,
                 const std::function<void(job::JobUse)>& tell) {
  const fs::path folder = leave_part(exchange.folder, own);
  const std::int64_t ranks = list(folder).ranks;
  const bool is_whole = ranks >= exchange.ranks;
  const auto is_overtaken = [&] { return list(folder).ranks != ranks; };
  if (ranks == 0 || (!is_whole && becomes_true(exchange.wait_s, is_overtaken))) return;

  const fs::path claim = folder / fmt::format("told-{}", ranks);
  if (!make_folder(claim)) return;
  // A part that comes after this look sees our claim, and so waits for us.
  const Listing listing = list(folder);
  if (listing.ranks == ranks) {
    for (const fs::path& earlier : listing.claims) {
      if (earlier != claim) becomes_true(kTellingS, [&] { return fs::exists(earlier / "done"); });
    }
    tell(read_parts(listing));
  }
  std::error_code ignored;
  fs::create_directory(claim / "done", ignored);
  if (!is_whole) return;
  // Moved away first, so that a host that is about to claim it finds nothing rather than half.
  const fs::path spent = folder.string() + ".spent";
  fs::rename(folder, spent, ignored);
  fs::remove_all(spent, ignored);
}

}  // namespace gputally::run
