#include "launch/profilers/nsys_export.hpp"

#include <filesystem>
#include <system_error>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "launch/command.hpp"
#include "launch/profilers/profiler.hpp"

namespace gputally::launch {
namespace {

namespace fs = std::filesystem;

/// Not the GPU's sampled metrics, which can be twenty times all the rest.
constexpr const char* kTimelineTables =
    "--tables=CUPTI_.*,NVTX_.*,MPI_.*,OSRT_API,StringIds,ThreadNames,PROCESSES,PROFILER_OVERHEAD,"
    "TARGET_INFO_.*,ENUM_.*,DIAGNOSTIC_EVENT,ANALYSIS_DETAILS,.*META_DATA.*,CUDA_GRAPH.*";

}  // namespace

void export_nsys_report(const std::string& report, const std::string& database) {
  const std::string nsys = find_profiler(Profiler::kNsys);
  if (nsys.empty()) {
    throw Error(fmt::format("{}: only nsys can open this report, and there is none here", report),
                "Load a module that has it (`gputally doctor` lists them), set GPUTALLY_NSYS, or "
                "run `nsys export --type sqlite` on the report where it was recorded.");
  }
  const TemporaryFolder folder(fs::absolute(database).parent_path(), ".export-");
  // nsys goes by the suffix, and gives `%` in a name a meaning.
  const fs::path link =
      folder.path() / (report.ends_with(".qdrep") ? "report.qdrep" : "report.nsys-rep");
  const fs::path partial = folder.path() / "report.sqlite";
  std::error_code error;
  fs::create_symlink(fs::absolute(report), link, error);
  std::vector<std::string> words{nsys, "export", "--type=sqlite", "--output=" + partial.string()};
  const std::string help = run_command({nsys, "export", "--help"}, kMinute).output;
  if (contains(help, "--quiet")) words.emplace_back("--quiet=true");
  if (contains(help, "--tables")) words.emplace_back(kTimelineTables);
  words.push_back(error ? fs::absolute(report) : link);

  const CommandResult result = run_command(std::move(words), kHour);
  if (result.fault.empty()) fs::rename(partial, database, error);
  if (result.fault.empty() && !error) return;
  throw Error(fmt::format("{}: {} {}: {}", report, nsys,
                          result.fault.empty() ? "wrote no export" : result.fault,
                          last_words(result.output)),
              "An nsys opens no report from a newer one; GPUTALLY_NSYS names another. A report "
              "that was cut short cannot be opened at all.");
}

}  // namespace gputally::launch
