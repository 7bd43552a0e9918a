#pragma once

#include <optional>
#include <string_view>

#include "formats/cells/time_reader.hpp"
#include "formats/jobs/job_draft.hpp"
#include "formats/jobs/job_reader.hpp"
#include "formats/jobs/tres.hpp"
#include "formats/json/value.hpp"

namespace gputally {

/// What the readers of JSON records work with. There is one for each thread.
struct JsonScratch {
  const ReadOptions* options = nullptr;
  JobBatch* batch = nullptr;
  TimeReader times;
  Resources allocation;
  Resources request;

  /// A time as text or as Unix seconds. Nothing if it is there but unreadable.
  std::optional<Moment> time(JsonValue value);
  /// The same for a time that a job can do without: an unreadable one is noted, and missing.
  Moment optional_time(JsonValue value);
  [[nodiscard]] State state(std::string_view word) const;
};

/// A JSON format of jobs.
struct JsonFormat {
  std::string_view name;
  bool counts_by_tres;
  /// By keys near the top of the input.
  bool (*recognise)(std::string_view head);
  /// Takes one of the records that `JsonRecords` gives.
  void (*read)(JsonValue record, JsonScratch& scratch);
};

extern const JsonFormat kPhillyJson;
extern const JsonFormat kSlurmJson;
extern const JsonFormat kSonarJson;

/// Takes over the input if it is in one of the formats above.
std::optional<JobReader> open_json_jobs(Input& input, const ReadOptions& options);

}  // namespace gputally
