#include <filesystem>
#include <memory>

#include "app/report/report_command.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/flag_values.hpp"
#include "cli/flags.hpp"
#include "cli/report_flags.hpp"
#include "cli/report_words.hpp"
#include "model/notice.hpp"

namespace gputally {
namespace {

void add_analysis_flags(CLI::App& app, ReportRequest& request) {
  app.option_defaults()->group("Analysis");
  add_number(app, "--gpus", request.cluster.gpus, "How many GPUs the cluster has", 1)
      ->type_name("N");
  app.add_option("--as-of", request.cluster.as_of,
                 "Count running jobs up to this time, not as recorded")
      ->type_name("TIME");
  app.add_flag("--compare", request.compare,
               "Compare with the published clusters, and with any input given as NAME=FILE");
  add_repeatable(app, "--against", "NAME=FILE",
                 "Compare with this export too; no filter applies to it", [&](const Texts& values) {
                   for (const std::string& value : values) add_peer(value, request.peers);
                 });
  app.add_flag("--as-published", request.cluster.reading.as_published,
               "Follow the papers' methods, traps included");
  app.add_flag("--anonymise,--anonymize", request.cluster.anonymise,
               "Give pseudonyms, keyed by GPUTALLY_ANONYMISE_KEY if set");
}

void add_schedule_flags(CLI::App& app, ReportRequest& request) {
  app.option_defaults()->group("For cron");
  app.add_option("--digest", request.output.digest_folder,
                 "Write a letter for each user who has something to change")
      ->type_name("DIR");
  add_choice(app, "--digest-by", "Whom the letters are for; a namespace is an account",
             {{"user", DigestBy::kUser}, {"account", DigestBy::kAccount}}, request.digest_by);
  app.get_option("--digest-by")->needs("--digest");
  add_repeatable(app, "--fail-on", "NAME=LIMIT",
                 "Exit with status 3 over this limit, such as idle-share=20%",
                 [&](const Texts& values) {
                   for (const std::string& value : values)
                     request.alarms.push_back(parse_alarm(value));
                 });
}

void move_named_inputs_to_peers(ReportRequest& request) {
  std::erase_if(request.cluster.paths, [&](const std::string& path) {
    std::error_code ignored;
    const bool is_named = contains(path, "=") && !std::filesystem::exists(path, ignored);
    if (is_named) add_peer(path, request.peers);
    return is_named;
  });
}

void add_report_command(CLI::App& parent, const std::function<void(const ReportRequest&)>& take) {
  CLI::App& app = *parent.add_subcommand(
      "report", "Where a cluster's GPU-hours went, who waited and what failed");
  const auto request = std::make_shared<ReportRequest>();
  app.add_option("FILE", request->cluster.paths,
                 "Jobs and telemetry: files, folders, or - for standard input")
      ->type_name("");
  app.add_flag("--sacct", request->cluster.sacct,
               "Ask Slurm for the jobs, capacity and outages; by default of the last 30 days");
  app.add_option("--store", request->cluster.store, "Read what `gputally import` has kept here")
      ->type_name("FILE");
  add_output_flags(app, request->output);
  add_analysis_flags(app, *request);
  add_price_flags(app, request->cluster.prices);
  add_schedule_flags(app, *request);
  add_filter_flags(app, request->cluster);
  add_reading_flags(app, request->cluster);
  app.footer(fmt::format("From Slurm, the export that answers everything is:\n{}", kSacctCommand));
  app.callback([request, take] {
    if (request->compare) move_named_inputs_to_peers(*request);
    if (request->cluster.paths.empty() && request->cluster.store.empty() &&
        request->cluster.prometheus_url.empty() && !request->cluster.sacct) {
      throw UsageError("there is nothing to report on",
                       fmt::format("Name {}, or give --sacct, --store or --prometheus.",
                                   request->peers.empty()
                                       ? "files of jobs or telemetry"
                                       : "the cluster's own jobs or telemetry, without a NAME="));
    }
    take(*request);
  });
}

}  // namespace

void add_report(CLI::App& parent, Action& action) {
  add_report_command(parent, [&action](const ReportRequest& request) {
    action = [request] { run_report(request); };
  });
}

ReportRequest parse_report_words(const std::vector<std::string>& words) {
  CLI::App app;
  ReportRequest parsed;
  add_report_command(app, [&parsed](const ReportRequest& request) { parsed = request; });
  // CLI11 takes its words last first.
  Texts line(words.rbegin(), words.rend());
  line.emplace_back("report");
  try {
    app.parse(line);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what(), "See `gputally report --help`.");
  }
  return parsed;
}

}  // namespace gputally
