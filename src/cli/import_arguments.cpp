#include <memory>

#include "app/import/import_command.hpp"
#include "app/import/store_commands.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/report_flags.hpp"

namespace gputally {
namespace {

void add_store_flags(CLI::App& app, std::string& store, double& patience_s, OutputRequest& output) {
  app.add_option("--store", store, "The store; by default the one in the settings")
      ->type_name("FILE");
  add_duration(app, "--wait", patience_s,
               "The seconds to wait for others to finish with it; by default 600", 0, 1'000'000);
  add_json_flag(app, output.json);
}

CLI::App& add_store_verb(CLI::App& parent, const char* name, const char* help,
                         StoreRequest& request) {
  CLI::App& app = *parent.add_subcommand(name, help);
  add_store_flags(app, request.store, request.patience_s, request.output);
  app.add_option("--timezone", request.settings.timezone, "The cluster's zone; by default UTC")
      ->type_name("ZONE");
  add_settings_flag(app, request.settings.file);
  return app;
}

void check_sources(const ClusterRequest& request) {
  if (!request.sacct && !request.filter.clusters.empty())
    throw UsageError("--clusters says what to ask Slurm for", "Add --sacct, or leave it out.");
  const bool asks_a_server = request.sacct || !request.prometheus_url.empty();
  if (asks_a_server) return;
  if (request.paths.empty())
    throw UsageError("there is nothing to import",
                     "Name exports of jobs or telemetry, or give --sacct.");
  if (!request.since.empty() || !request.until.empty()) {
    throw UsageError("--since and --until say what to ask a server for, and files are kept whole",
                     "Give them to `gputally report --store` instead.");
  }
}

void add_store_command(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand("store", "See what a store holds, or remove some of it");
  app.require_subcommand(1);
  struct Arguments {
    StoreRequest request;
    std::string before;
    Texts users;
  };
  const auto given = std::make_shared<Arguments>();
  add_store_verb(app, "info", "What it holds", given->request).callback([given, &action] {
    action = [given] { run_store_info(given->request); };
  });

  CLI::App& prune = add_store_verb(app, "prune", "Remove what is old", given->request);
  prune.add_option("--before", given->before, "What was over by this time, such as now-730days")
      ->required()
      ->type_name("TIME");
  prune.callback(
      [given, &action] { action = [given] { run_store_prune(given->request, given->before); }; });

  CLI::App& forget = add_store_verb(app, "forget", "Remove all of a user's jobs", given->request);
  add_list(forget, "-u,--user", "NAME", "These users", given->users)->required();
  forget.footer("An export that is imported later brings back any of their jobs that it holds.");
  forget.callback(
      [given, &action] { action = [given] { run_store_forget(given->request, given->users); }; });
}

}  // namespace

void add_import(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand(
      "import", "Keep jobs and telemetry in a store, where nothing counts twice");
  const auto request = std::make_shared<ImportRequest>();
  app.add_option("FILE", request->cluster.paths,
                 "Jobs and telemetry: files, folders, or - for standard input")
      ->type_name("");
  add_store_flags(app, request->cluster.store, request->patience_s, request->output);
  app.add_flag("--replace", request->replaces,
               "Let these records correct what the store holds of the same jobs");
  app.add_flag("--sacct", request->cluster.sacct,
               "Ask Slurm for the jobs, capacity and outages, from where the store ends");
  add_list(app, "-M,--clusters,--cluster", "NAME",
           "Ask Slurm about these; by default the local one", request->cluster.filter.clusters);
  app.add_option("-S,--since,--starttime", request->cluster.since, "Ask a server from this time")
      ->type_name("TIME");
  app.add_option("-E,--until,--endtime", request->cluster.until, "Ask a server up to this time")
      ->type_name("TIME");
  add_reading_flags(app, request->cluster);
  app.callback([request, &action] {
    check_sources(request->cluster);
    action = [request] { run_import(*request); };
  });
  add_store_command(parent, action);
}

}  // namespace gputally
