// Jobs, telemetry and stores, each through its analysis and the renderers.

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <utility>

#include <zstd.h>

#include "app/import/import_command.hpp"
#include "app/report/load_cluster.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "harness.hpp"
#include "ingest/samples/crew/crew.hpp"
#include "report/cluster/cluster_report.hpp"
#include "report/render.hpp"

namespace gputally::fuzz {
namespace {

/// Only its file's name says what a wide table holds.
std::vector<std::string> saved_as_wide(const Case& input) {
  constexpr std::array kNames{"GPU_UTIL.csv", "POWER_USAGE.csv", "SM_ACTIVE.csv"};
  std::vector<std::string> paths(std::min(kNames.size(), input.files.size()));
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = save(kNames.at(i), input.files[i]);
  return paths;
}

ClusterRequest cluster_request(const Case& input) {
  ClusterRequest request{.paths = input.has("wide") ? saved_as_wide(input) : input.saved(),
                         .settings = {.timezone = input.option("timezone")},
                         .reading = {.delimiter = input.option("delimiter"),
                                     .node = input.option("node"),
                                     .as_published = input.has("as-published")},
                         .since = input.option("since"),
                         .until = input.option("until"),
                         .as_of = input.option("as-of"),
                         .anonymise = input.has("anonymise")};
  if (input.has("settings") && request.paths.size() > 1) {
    request.settings.file = request.paths.back();
    request.paths.pop_back();
  }
  if (const std::string columns = input.option("columns"); !columns.empty()) {
    for (const std::string_view name : split(columns, ','))
      request.reading.columns.emplace_back(name);
  }
  if (input.has("day-first")) request.reading.date_order = DateOrder::kDayFirst;
  if (input.has("decimal-comma")) request.reading.decimal_mark = DecimalMark::kComma;
  if (input.has("interval")) request.reading.interval_s = 10;
  if (input.has("gpus")) request.gpus = 64;
  return request;
}

void report_on(const ClusterRequest& request, const Case& input) {
  const LoadedCluster cluster(load_cluster(request, load_settings(request.settings)));
  if (input.has("only-read")) return;
  ClusterReportOptions options{.compare = input.has("page")};
  if (input.has("page")) options.digest_by = DigestBy::kUser;
  render(cluster_report(cluster.context(), options), input);
}

void read_cluster(const Case& input) { report_on(cluster_request(input), input); }

/// XORs the mask onto a day's record, under its compression and checksum.
void forge_record(store::Database& database, std::string_view mask) {
  for (const store::Row& row : database.query("SELECT rowid, record FROM usage_days LIMIT 1")) {
    const std::string& packed = row[1].text();
    std::string bytes(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
    ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
    for (std::size_t i = 0; i < std::min(bytes.size(), mask.size()); ++i)
      bytes[i] = static_cast<char>(bytes[i] ^ mask[i]);
    std::string forged(ZSTD_compressBound(bytes.size()), '\0');
    forged.resize(ZSTD_compress(forged.data(), forged.size(), bytes.data(), bytes.size(), 1));
    database.execute("UPDATE usage_days SET record = ? WHERE rowid = ?",
                     {store::Blob{std::move(forged)}, row[0]});
  }
}

/// Imports the files one by one, and reports on the store. With `forged`, the last is a mask.
void read_store(const Case& input) {
  ClusterRequest request = cluster_request(input);
  request.store = scratch_path("store");
  std::filesystem::remove(request.store);
  std::vector<std::string> paths = std::exchange(request.paths, {});
  if (input.has("forged")) paths.pop_back();
  for (const std::string& path : paths) {
    ImportRequest import{.cluster = request};
    import.cluster.paths = {path};
    run_import(import);
  }
  if (input.has("forged")) {
    history::change_store(request.store, {}, [&](store::Database& database) {
      forge_record(database, input.files.back());
    });
  }
  report_on(request, input);
}

/// Slurm's commands, which answer with the case's files. In the first, `|` ends each cell.
constexpr std::string_view kSlurmScript = R"sh(#!/bin/sh
case "${0##*/} $*" in
  *--helpformat) echo User NodeList ReqTRES AllocTRES ;;
  scontrol*) echo "ClusterName = fox" ;;
  "sacct "*) exec /bin/sed "s/|/${5#*=}/g" "$HOME/input0" ;;
  *config) exec /bin/cat "$HOME/input1" ;;
  sinfo*) exec /bin/cat "$HOME/input2" ;;
  *event*) exec /bin/cat "$HOME/input3" ;;
  *) exec /bin/cat "$HOME/input4" ;;
esac
)sh";

void read_slurm(const Case& input) {
  if (input.files.size() != 5) return;
  for (const char* program : {"sacct", "sacctmgr", "scontrol", "sinfo"})
    std::filesystem::permissions(save(program, kSlurmScript), std::filesystem::perms::owner_all);
  ClusterRequest request = cluster_request(input);
  request.paths.clear();
  request.sacct = true;
  // A short window, since it may be asked about minute by minute.
  request.since = "2025-03-15T10:00:00Z";
  request.until = "2025-03-15T10:30:00Z";
  report_on(request, input);
}

/// Does each task at once, through the messages that Dask would carry.
class LocalCrew : public Crew {
 public:
  std::vector<double> cuts_for(std::uint64_t /*bytes*/, std::uint64_t /*row_bytes*/) override {
    return {0.3, 0.5, 0.8};
  }
  void brief(std::string_view message) override { brief_ = message; }
  Ticket submit(std::string_view task) override {
    answers_.push_back(sum_up_share(brief_, task));
    return std::ssize(answers_) - 1;
  }
  std::optional<std::string> collect(Ticket ticket) override { return answers_.at(ticket); }
  void cancel(Ticket /*ticket*/) override {}
  void note_slow_path(std::string_view /*name*/, std::string_view /*reason*/,
                      std::string_view /*remedy*/) override {}

 private:
  std::string brief_;
  std::vector<std::string> answers_;
};

/// Nothing if the input is refused.
std::optional<std::string> json_report_on(const ClusterRequest& request) {
  try {
    const LoadedCluster cluster(load_cluster(request, load_settings(request.settings)));
    return render_json(cluster_report(cluster.context(), {}));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void read_with_crew(const Case& input) {
  ClusterRequest request = cluster_request(input);
  request.anonymise = false;  // Its key is new each time.
  const std::optional<std::string> alone = json_report_on(request);
  request.crew = std::make_shared<LocalCrew>();
  expect(json_report_on(request) == alone, "workers give another report than one process");
}

constexpr auto kClusterReaders = std::to_array<Reader>({
    {.family = "jobs", .name = "jobs", .read = read_cluster},
    {.family = "jobs", .name = "slurm", .read = read_slurm},
    {.family = "telemetry", .name = "samples", .read = read_cluster},
    {.family = "telemetry", .name = "crew", .read = read_with_crew},
    {.family = "stores", .name = "store", .read = read_store},
});

}  // namespace

std::span<const Reader> cluster_readers() { return kClusterReaders; }

}  // namespace gputally::fuzz
