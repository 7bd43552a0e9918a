#include "app/record/outcome.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/profile/load_profiles.hpp"
#include "app/profile/report_command.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/profilers/holder.hpp"

namespace gputally::record {
namespace {

using launch::Profiler;

constexpr std::size_t kRanksNamed = 10;

bool is_capture(const std::string& path) {
  // That counters were refused shows only in nvprof's log.
  if (path.ends_with(".log")) return contains(launch::contents_of(path), "not have permission");
  if (path.ends_with(".nsys-rep") || path.ends_with(".qdrep"))
    return !std::filesystem::exists(std::filesystem::path(path).replace_extension(".sqlite"));
  return !path.ends_with(".stats.csv") && !path.ends_with(".txt") && !path.ends_with(".db");
}

bool holds_gpu_work(const profile::Timeline& timeline) {
  return !timeline.failure && !(timeline.work.empty() && timeline.counters.kernels.empty() &&
                                timeline.counters.totals.empty());
}

/// nvprof and rocprofv3 write a file for each process, be it only a shell or a loader's worker.
void drop_bystanders(std::vector<profile::Timeline>& timelines) {
  const auto rank_of_process = [](const profile::Timeline& timeline) {
    const std::string name = std::filesystem::path(timeline.path).filename();
    return name.ends_with(".nvprof") || name.ends_with("_results.json") ? timeline.rank
                                                                        : std::nullopt;
  };
  std::set<int> working;
  for (const profile::Timeline& timeline : timelines) {
    if (const auto rank = rank_of_process(timeline); rank && holds_gpu_work(timeline))
      working.insert(*rank);
  }
  std::erase_if(timelines, [&](const profile::Timeline& timeline) {
    const auto rank = rank_of_process(timeline);
    return rank && working.contains(*rank) && !holds_gpu_work(timeline) && !timeline.is_truncated;
  });
}

Notice warning(const char* id, std::string text, std::string remedy) {
  return {.id = id,
          .level = Notice::Level::kWarning,
          .text = std::move(text),
          .remedy = std::move(remedy)};
}

bool has_timed_window(const launch::CapturePlan& plan) {
  return plan.profiler == Profiler::kNsys || plan.profiler == Profiler::kRocprofv3;
}

std::string why_nothing(const CaptureFolder& folder, const Outcome& outcome) {
  const launch::CapturePlan& plan = outcome.plan;
  if (plan.profiler == Profiler::kTorch) {
    return "Without a vendor's profiler, the job needs one of gputally's training callbacks, and "
           "more steps than --skip. `gputally doctor` lists the modules that have a profiler.";
  }
  if (outcome.has_started && has_timed_window(plan) && outcome.elapsed_s < plan.delay_s + 1)
    return "The job ended before the window began. Give a shorter --delay.";
  return fmt::format("{} writes none unless it starts and the job uses a GPU. Its output is in {}.",
                     name_of(plan.profiler), excerpt(folder.log().native(), 300));
}

std::string why_no_work(const Outcome& outcome) {
  const launch::CapturePlan& plan = outcome.plan;
  if (has_timed_window(plan) && outcome.elapsed_s > plan.delay_s + plan.duration_s) {
    return fmt::format(
        "The job ran for {} and the window ended after {}. If it was still starting "
        "then, give a longer --delay.",
        readable_duration(outcome.elapsed_s), readable_duration(plan.delay_s + plan.duration_s));
  }
  return "Check that the job was given a GPU and used it, and that the profiler is no older than "
         "the driver.";
}

/// nsys leaves this when it cannot turn what it recorded into a report.
bool is_raw_stream(const std::string& path) { return path.ends_with(".qdstrm"); }

bool lacks_its_report(std::filesystem::path stream) {
  return !exists(stream.replace_extension(".nsys-rep")) &&
         !exists(stream.replace_extension(".qdrep"));
}

Notice unconverted(const std::vector<std::string>& streams) {
  return warning(
      "capture-unconverted",
      fmt::format("nsys made no report of {}. That happens where the system has no "
                  "libdw.so.1, which its importer needs.",
                  counted(std::ssize(streams), "raw .qdstrm file")),
      fmt::format("Install elfutils (libdw1 or elfutils-libs) and record again. Or, on a machine "
                  "that has it, run the same nsys's `QdstrmImporter --input-file {}`.",
                  shell_quoted(to_clean_utf8(streams.front()))));
}

Section recording_section(const CaptureFolder& folder, const Outcome& outcome, bool has_gpu_work) {
  return {.key = "recording",
          .title = "The recording",
          .facts = {{.key = "recording.profiler",
                     .label = "Profiler",
                     .value = name_of(outcome.plan.profiler)},
                    {.key = "recording.folder",
                     .label = "Folder",
                     .value = to_clean_utf8(folder.path().native())},
                    {.key = "recording.exit_code",
                     .label = "Exit status",
                     .unit = Unit::kCount,
                     .value = outcome.exit_code},
                    {.key = "recording.has_gpu_work",
                     .label = "Every capture holds GPU work",
                     .value = has_gpu_work}}};
}

}  // namespace

Document report_on(const CaptureFolder& folder, const Outcome& outcome,
                   const OutputRequest& output) {
  std::vector<std::string> captures = folder.files();
  std::erase_if(captures, std::not_fn(is_capture));
  Document document{.title = "No profile was captured", .hint = ""};
  std::vector<Notice> problems;
  if (std::vector<int> absent = folder.ranks_without(captures); captures.empty()) {
    problems.push_back(warning("no-capture", "There is no capture.", why_nothing(folder, outcome)));
  } else if (!absent.empty()) {
    const std::string ranks = counted(std::ssize(absent), "rank");
    absent.resize(std::min(absent.size(), kRanksNamed));
    problems.push_back(
        warning("ranks-not-captured",
                fmt::format("There is no capture of {}: {}.", ranks, fmt::join(absent, ", ")),
                "Each rank's profiler has left its output in a hidden file of the folder."));
  }
  std::vector<std::string> streams;
  std::ranges::copy_if(captures, std::back_inserter(streams), [](const std::string& path) {
    return is_raw_stream(path) && lacks_its_report(path);
  });
  if (!streams.empty()) problems.push_back(unconverted(streams));
  std::erase_if(captures, is_raw_stream);
  try {
    if (!captures.empty()) {
      profile::Profiles profiles = profile::load_profiles(captures);
      drop_bystanders(profiles.timelines);
      document = profile::profile_document(profiles, {.output = output});
      document.hint = fmt::format("For the whole report: gputally profile report {} --html FILE",
                                  shell_quoted(to_clean_utf8(folder.path().native())));
      if (const auto empty =
              std::ranges::count_if(profiles.timelines, std::not_fn(holds_gpu_work))) {
        problems.push_back(warning("no-gpu-work-captured",
                                   fmt::format("No GPU work is in {} of {}.", empty,
                                               counted(std::ssize(profiles.timelines), "capture")),
                                   why_no_work(outcome)));
      }
    }
  } catch (const Error& error) {
    problems.push_back(warning("capture-unreadable", excerpt(error.what(), 1000), error.remedy()));
  }
  document.sections.push_back(recording_section(folder, outcome, problems.empty()));
  document.notices.insert(document.notices.end(), problems.begin(), problems.end());
  return document;
}

}  // namespace gputally::record
