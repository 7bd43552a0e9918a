#include "app/example/example_command.hpp"

#include <cstdio>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

/// A real export is likely to be called jobs.txt too, and may be the only copy.
void check_is_ours_or_absent(const std::string& path) {
  if (!std::filesystem::exists(path)) return;
  std::string head(4096, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  if (contains(lower(head), "simulated")) return;
  throw Error(fmt::format("{} exists, and is not from an earlier example", path),
              "Name another folder.");
}

void write_jobs(const ExampleOptions& cluster, const std::string& path,
                const std::string& settings_path) {
  OutputFile jobs(path);
  const std::string settings =
      write_example_cluster(cluster, [&](std::string_view text) { jobs.write(text); });
  jobs.commit();
  if (!settings_path.empty()) write_file(settings_path, settings);
}

void write_telemetry(const ExampleOptions& cluster, const std::string& folder,
                     const std::string& truth_path) {
  create_folder(folder);
  OutputFile samples(folder + "/simulated_gpus.csv");
  const std::string truth =
      write_example_telemetry(cluster, [&](std::string_view text) { samples.write(text); });
  samples.commit();
  write_file(truth_path, truth);
}

void write_folder(const ExampleOptions& cluster, const std::string& folder) {
  const std::string jobs_path = folder + "/jobs.txt";
  const std::string settings_path = folder + "/gputally.toml";
  const std::string samples_path = folder + "/samples";
  const std::string truth_path = folder + "/truth.json";
  check_is_ours_or_absent(jobs_path);
  check_is_ours_or_absent(settings_path);
  if (cluster.telemetry) check_is_ours_or_absent(truth_path);
  create_folder(folder);

  write_jobs(cluster, jobs_path, settings_path);
  std::string inputs = shell_quoted(jobs_path);
  if (cluster.telemetry) {
    write_telemetry(cluster, samples_path, truth_path);
    inputs += ' ' + shell_quoted(samples_path);
  }
  const std::string note = fmt::format(
      "Wrote a simulated cluster of {}. Report on it with:\n  gputally report {} --settings "
      "{} --html report.html\n",
      counted(cluster.jobs, "job"), inputs, shell_quoted(settings_path));
  static_cast<void>(std::fputs(note.c_str(), stderr));
}

}  // namespace

void run_example(const ExampleRequest& request) {
  if (!request.folder.empty() && request.folder != "-") {
    write_folder(request.cluster, request.folder);
  } else if (request.cluster.telemetry) {
    throw UsageError("--telemetry writes several files", "Name a folder with --output DIR.");
  } else {
    write_jobs(request.cluster, "-", "");
  }
}

}  // namespace gputally
