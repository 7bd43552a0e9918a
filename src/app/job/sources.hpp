#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/review/advice.hpp"
#include "analysis/review/subject.hpp"
#include "app/job/job_command.hpp"
#include "app/job/viewer.hpp"
#include "base/error.hpp"
#include "ingest/samples/sample_files.hpp"
#include "model/host_use.hpp"

namespace gputally::review {

/// Where to look, from the flags and the settings, and what went wrong there.
struct Sources {
  const JobRequest& request;
  const Settings& settings;
  ReadOptions reading;
  Viewer viewer;
  /// Each is empty for none.
  std::string store;
  std::string prometheus_url;
  std::vector<std::string> recordings;
  bool asks_sacct = false;
  /// Those among the files named.
  SampleFiles sample_files;
  std::vector<Notice> notices;

  /// A source that fails leaves the others. Returns whether it answered.
  template <typename Work>
  bool try_source(const char* id, const char* text, const Work& work) {
    try {
      work();
      return true;
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      notices.push_back({.id = id,
                         .level = Notice::Level::kWarning,
                         .text = text,
                         .remedy = error.remedy(),
                         .example = error.what()});
      return false;
    }
  }
};

/// The job, its earlier runs and the jobs beside it, among any others.
struct Records {
  JobTable table;
  HostUses hosts;
  /// The job's, where a source has settled it.
  std::string cluster;
  /// Whether the table has the other jobs on the nodes of the job, and of its other runs.
  bool knows_neighbours = false;
  bool knows_all_neighbours = false;
};

/// From the files, sacct and the store. The table is empty if none has the job. Turns off the
/// sources that fail, or that an export among the files takes the place of.
Records gather_records(Sources& sources);

/// A time in which runs held some nodes.
struct Spell {
  Period period;
  std::vector<std::string> nodes;
};

/// Those of the jobs with GPUs, in order, with a margin for the samples at their edges.
std::vector<Spell> spells_of(const JobTable& table, std::span<const Job* const> jobs);

/// For a job that only the labels of samples name. Returns those samples.
std::optional<Telemetry> make_jobs_from_labels(Sources& sources, const Site& site, JobTable& table);
/// Gives such a job's runs what those samples tell.
void observe_labelled(Sources& sources, Site& site, JobTable& table, const Telemetry& telemetry,
                      std::span<Run* const> runs);

/// Asks each source of samples in turn, for the runs that are not yet well known. `others` are
/// asked for after `own`, and with less fuss.
void observe_runs(Sources& sources, Site& site, JobTable& table, std::span<Run* const> own,
                  std::span<Run* const> others);

/// What the job's partition and QOS allow, from sinfo and sacctmgr. Nothing if they do not tell.
std::optional<Room> ask_room(const JobTable& table, const Job& job, std::string_view cluster);

/// For others to finish with the store. Somebody is waiting at a prompt.
inline constexpr double kStorePatienceS = 30;

}  // namespace gputally::review
