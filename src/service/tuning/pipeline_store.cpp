#include "service/tuning/pipeline_store.hpp"

#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "model/pipeline.hpp"

namespace gputally::service {
namespace {

constexpr auto kPipelineMigrations = std::to_array<std::string_view>({R"(
CREATE TABLE pipeline_jobs (
  id TEXT PRIMARY KEY,
  pp_degree INTEGER NOT NULL, dp_degree INTEGER NOT NULL, tp_degree INTEGER NOT NULL,
  active_unix_s REAL NOT NULL,
  revision INTEGER NOT NULL DEFAULT 1,
  straggler REAL NOT NULL DEFAULT 1, straggler_dp_rank INTEGER,
  result_bytes INTEGER NOT NULL DEFAULT 0,
  fault TEXT NOT NULL DEFAULT '');
CREATE TABLE pipeline_plans (
  job TEXT PRIMARY KEY REFERENCES pipeline_jobs ON DELETE CASCADE,
  json TEXT NOT NULL);
CREATE TABLE pipeline_profiles (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  job TEXT NOT NULL UNIQUE REFERENCES pipeline_jobs ON DELETE CASCADE,
  schedule TEXT NOT NULL, microbatches INTEGER NOT NULL, chunks INTEGER NOT NULL,
  blocking_power_w REAL NOT NULL,
  csv TEXT NOT NULL);
CREATE TABLE pipeline_ranks (
  job TEXT NOT NULL REFERENCES pipeline_jobs ON DELETE CASCADE,
  rank INTEGER NOT NULL,
  dp_rank INTEGER NOT NULL, pp_rank INTEGER NOT NULL, tp_rank INTEGER NOT NULL,
  has_asked INTEGER NOT NULL DEFAULT 0,
  clocks_mhz TEXT NOT NULL,
  PRIMARY KEY (job, rank), UNIQUE (job, dp_rank, pp_rank, tp_rank));
CREATE TABLE pipeline_results (
  number INTEGER PRIMARY KEY,
  job TEXT NOT NULL REFERENCES pipeline_jobs ON DELETE CASCADE,
  json TEXT NOT NULL);
CREATE INDEX pipeline_results_by_job ON pipeline_results (job);
)"});

int small(const store::Value& value) { return static_cast<int>(value.whole()); }

}  // namespace

PipelineStore::PipelineStore(const std::string& path)
    : database_(path, {.name = "pipeline", .migrations = kPipelineMigrations}, {.syncs = true}) {}

void PipelineStore::add_job(const std::string& id, const Degrees& degrees, double now_s) {
  database_.execute(
      "INSERT INTO pipeline_jobs (id, pp_degree, dp_degree, tp_degree, active_unix_s) "
      "VALUES (?, ?, ?, ?, ?)",
      {id, degrees.pipeline, degrees.data, degrees.tensor, now_s});
}

std::optional<PipelineJob> PipelineStore::job(const std::string& id) {
  const auto rows = database_.query(
      "SELECT pp_degree, dp_degree, tp_degree, revision, straggler, straggler_dp_rank, "
      "id IN (SELECT job FROM pipeline_profiles), id IN (SELECT job FROM pipeline_plans), fault "
      "FROM pipeline_jobs WHERE id = ?",
      {id});
  if (rows.empty()) return std::nullopt;
  const store::Row& row = rows.front();
  return PipelineJob{
      .id = id,
      .degrees = {.pipeline = small(row[0]), .data = small(row[1]), .tensor = small(row[2])},
      .revision = row[3].whole(),
      .straggler = {.slowdown = row[4].number().value_or(1),
                    .dp_rank = row[5].is_null() ? std::nullopt : std::optional(small(row[5]))},
      .is_planning = row[6].whole() != 0,
      .has_own_plan = row[7].whole() != 0,
      .fault = row[8].text()};
}

std::int64_t PipelineStore::job_count() {
  return database_.query("SELECT count(*) FROM pipeline_jobs")[0][0].whole();
}

void PipelineStore::mark_active(const std::string& id, double now_s, double precision_s) {
  database_.execute("UPDATE pipeline_jobs SET active_unix_s = ? WHERE id = ? AND active_unix_s < ?",
                    {now_s, id, now_s - precision_s});
}

void PipelineStore::remove_jobs_idle_since(double unix_s) {
  database_.execute("DELETE FROM pipeline_jobs WHERE active_unix_s < ?", {unix_s});
}

void PipelineStore::set_straggler(const std::string& id, const Straggler& straggler) {
  database_.execute(
      "UPDATE pipeline_jobs SET straggler = ?, straggler_dp_rank = ?, revision = revision + 1 "
      "WHERE id = ?",
      {straggler.slowdown, straggler.dp_rank ? store::Value(*straggler.dp_rank) : store::Value(),
       id});
}

bool PipelineStore::add_rank(const std::string& id, const PipelineRank& rank) {
  const auto rivals = database_.query(
      "SELECT 1 FROM pipeline_ranks WHERE job = ? AND dp_rank = ? AND pp_rank = ? AND tp_rank = ? "
      "AND rank != ?",
      {id, rank.dp_rank, rank.pp_rank, rank.tp_rank, rank.rank});
  if (!rivals.empty()) return false;
  database_.execute(
      "REPLACE INTO pipeline_ranks (job, rank, dp_rank, pp_rank, tp_rank, clocks_mhz) "
      "VALUES (?, ?, ?, ?, ?, ?)",
      {id, rank.rank, rank.dp_rank, rank.pp_rank, rank.tp_rank,
       fmt::to_string(fmt::join(rank.clocks_mhz, " "))});
  return true;
}

std::optional<PipelineRank> PipelineStore::rank(const std::string& id, int number) {
  const auto rows = database_.query(
      "SELECT dp_rank, pp_rank, tp_rank, clocks_mhz FROM pipeline_ranks WHERE job = ? AND rank = ?",
      {id, number});
  if (rows.empty()) return std::nullopt;
  const store::Row& row = rows.front();
  PipelineRank rank{
      .rank = number, .dp_rank = small(row[0]), .pp_rank = small(row[1]), .tp_rank = small(row[2])};
  for (const std::string_view word : split(row[3].text(), ' ')) {
    if (const auto clock = parse_digits<int>(word)) rank.clocks_mhz.push_back(*clock);
  }
  return rank;
}

void PipelineStore::mark_asked(const std::string& id, int rank) {
  database_.execute(
      "UPDATE pipeline_ranks SET has_asked = 1 WHERE job = ? AND rank = ? AND NOT has_asked",
      {id, rank});
}

std::int64_t PipelineStore::asked_count(const std::string& id) {
  return database_
      .query("SELECT count(*) FROM pipeline_ranks WHERE job = ? AND has_asked", {id})[0][0]
      .whole();
}

void PipelineStore::add_profile(const ProfileToPlan& profile) {
  const PipelineOptions& options = profile.options;
  database_.execute(
      "REPLACE INTO pipeline_profiles (job, schedule, microbatches, chunks, blocking_power_w, csv) "
      "VALUES (?, ?, ?, ?, ?, ?)",
      {profile.job_id, name_of(options.schedule), options.microbatches, options.chunks.value(),
       options.blocking_power_w.value(), profile.csv});
}

std::optional<ProfileToPlan> PipelineStore::oldest_profile() {
  const auto rows = database_.query(
      "SELECT job, number, csv, microbatches, schedule, chunks, blocking_power_w "
      "FROM pipeline_profiles ORDER BY number LIMIT 1");
  if (rows.empty()) return std::nullopt;
  const store::Row& row = rows.front();
  return ProfileToPlan{.job_id = row[0].text(),
                       .number = row[1].whole(),
                       .csv = row[2].text(),
                       .options = {.microbatches = small(row[3]),
                                   .schedule = pipeline_schedule_named(row[4].text()),
                                   .chunks = small(row[5]),
                                   .blocking_power_w = *row[6].number()}};
}

void PipelineStore::settle(const ProfileToPlan& profile, const std::string& plan_json,
                           const std::string& fault) {
  database_.transaction([&] {
    if (database_.execute("DELETE FROM pipeline_profiles WHERE number = ?", {profile.number}) == 0)
      return;
    if (fault.empty())
      database_.execute("REPLACE INTO pipeline_plans VALUES (?, ?)", {profile.job_id, plan_json});
    database_.execute("UPDATE pipeline_jobs SET fault = ?, revision = revision + 1 WHERE id = ?",
                      {fault, profile.job_id});
  });
}

std::string PipelineStore::plan_json(const std::string& id) {
  return database_.query("SELECT json FROM pipeline_plans WHERE job = ?", {id}).at(0)[0].text();
}

bool PipelineStore::add_result(const std::string& id, const std::string& json,
                               std::int64_t most_bytes) {
  bool has_room = false;
  database_.transaction([&] {
    has_room = database_.execute(
                   "UPDATE pipeline_jobs SET result_bytes = result_bytes + ? "
                   "WHERE id = ? AND result_bytes <= ?",
                   {json.size(), id, most_bytes - std::ssize(json)}) > 0;
    if (has_room)
      database_.execute("INSERT INTO pipeline_results (job, json) VALUES (?, ?)", {id, json});
  });
  return has_room;
}

std::vector<std::string> PipelineStore::results(const std::string& id) {
  std::vector<std::string> results;
  for (const store::Row& row :
       database_.query("SELECT json FROM pipeline_results WHERE job = ? ORDER BY number", {id}))
    results.push_back(row[0].text());
  return results;
}

}  // namespace gputally::service
