#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "app/query/query_command.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/report_flags.hpp"

namespace gputally {
namespace {

bool names_an_input(const std::string& word) {
  std::error_code ignored;
  return word == "-" || std::filesystem::exists(word, ignored);
}

void settle_query(QueryRequest& request) {
  std::vector<std::string>& paths = request.cluster.paths;
  // The statement may also follow the files.
  if (names_an_input(request.sql)) {
    paths.insert(paths.begin(), std::exchange(request.sql, {}));
    if (!names_an_input(paths.back())) {
      request.sql = paths.back();
      paths.pop_back();
    }
  }
  if (request.sql.empty()) {
    throw UsageError("there is no SQL to run",
                     "Give one statement in quotes, such as 'SELECT * FROM jobs LIMIT 5'. "
                     "--views lists the views.");
  }
  if (paths.empty() && request.cluster.store.empty() && request.cluster.prometheus_url.empty() &&
      !request.cluster.sacct) {
    throw UsageError("there is nothing to query",
                     "Name files of jobs or telemetry after the SQL, or give --store or --sacct.");
  }
}

}  // namespace

void add_query(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("query", "Ask anything about jobs and their GPUs in read-only SQL");
  const auto request = std::make_shared<QueryRequest>();
  CLI::Option* sql = app.add_option("SQL", request->sql, "One SELECT, in SQLite's dialect");
  sql->type_name("");
  app.add_option("FILE", request->cluster.paths,
                 "Jobs and telemetry: files, folders, or - for standard input")
      ->type_name("");
  app.add_option("--store", request->cluster.store, "Read what `gputally import` has kept here")
      ->type_name("FILE");
  app.add_flag("--sacct", request->cluster.sacct,
               "Ask Slurm for the jobs; by default of the last 30 days");
  app.add_flag("--views", "List the views, their columns and the functions")->excludes(sql);
  app.option_defaults()->group("Output");
  CLI::Option* json = app.add_flag_callback(
      "--json", [request] { request->format = query::Format::kJson; },
      "Print JSON in place of a table");
  app.add_flag_callback(
         "--csv", [request] { request->format = query::Format::kCsv; },
         "Print CSV in place of a table")
      ->excludes(json);
  add_filter_flags(app, request->cluster);
  add_reading_flags(app, request->cluster);
  app.footer(
      "For example:\n"
      "  gputally query 'SELECT user, sum(gpu_hours) FROM jobs GROUP BY user' jobs.txt");
  app.callback([request, &app, &action] {
    if (app.count("--views") > 0) {
      action = [request] { list_views(request->format); };
      return;
    }
    settle_query(*request);
    action = [request] { run_query(*request); };
  });
}

}  // namespace gputally
