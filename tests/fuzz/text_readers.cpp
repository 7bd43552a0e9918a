// Settings, scripts, the tuners' files, what other programs print, and what servers answer.

#include <algorithm>
#include <array>
#include <functional>

#include <gputally/power_tuner.hpp>
#include <gputally/window_log.hpp>

#include "analysis/cluster/telemetry/actions/alarms.hpp"
#include "analysis/job/job_use.hpp"
#include "analysis/scripts/lint.hpp"
#include "app/common/time_flag.hpp"
#include "app/doctor/nvidia_smi.hpp"
#include "app/predict/offers.hpp"
#include "app/query/sql_mistakes.hpp"
#include "app/query/sql_pitfalls.hpp"
#include "app/run/units_file.hpp"
#include "app/run/wire.hpp"
#include "app/tune/power/progress_reader.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "client/daemon/daemon_replies.hpp"
#include "client/daemon/event_reader.hpp"
#include "client/prometheus_faults.hpp"
#include "client/rates/electricity_maps.hpp"
#include "client/rates/openei.hpp"
#include "client/url.hpp"
#include "client/work/page.hpp"
#include "client/work/server.hpp"
#include "control/batch/trace_files.hpp"
#include "control/gpu/daemon_link.hpp"
#include "control/gpu/journal_format.hpp"
#include "control/pipeline/message.hpp"
#include "control/pipeline/plan_source.hpp"
#include "device/nvidia/visibility.hpp"
#include "formats/cells/date_time.hpp"
#include "formats/cells/duration.hpp"
#include "formats/cells/number.hpp"
#include "formats/jobs/slurm_id.hpp"
#include "formats/jobs/tres.hpp"
#include "formats/pipeline/pipeline_files.hpp"
#include "harness.hpp"
#include "launch/launcher_line.hpp"
#include "launch/slurm/commands.hpp"
#include "launch/slurm_job.hpp"
#include "meter/rates/rate_file.hpp"
#include "model/host_list.hpp"
#include "report/tune/pipeline_report.hpp"
#include "service/daemon/admin_files.hpp"
#include "service/daemon/client_process.hpp"
#include "service/daemon/slurm_text.hpp"
#include "service/http/http_server.hpp"
#include "service/http/tokens.hpp"
#include "settings/settings.hpp"
#include "tune/pipeline/planner.hpp"

namespace gputally::fuzz {
namespace {

/// One parser's refusal must not keep the text from the next.
template <typename... Calls>
void attempt(Calls... calls) {
  const auto one = [](auto call) {
    try {
      call();
    } catch (const Error&) {
      return;
    }
  };
  (one(calls), ...);
}

/// Whatever is given in one cell, flag or variable.
void read_word(const Case& input) {
  const std::string word(input.text());
  parse_date_time(word, date_order_shown_by(word));
  parse_duration(word, kMinute, decimal_mark_shown_by(word));
  parse_number(word, DecimalMark::kComma);
  parse_tres(word);
  Resources().add_gres(word, 2, true);
  includes_task(word, input.files.back());
  parse_state(word);
  for_each_host(word, [](std::string_view /*host*/) {});
  parse_url(word);
  service::parse_address(word);
  attempt([&] { parse_time_flag("--since", word, Clock::kUnix, {}); },
          [&] { parse_time_flag("--since", word, Clock::kRelative, {}); },
          [&] { static_cast<void>(TimeZone::named(word).iso(0)); }, [&] { parse_alarm(word); },
          [&] { service::expiry_after(word); }, [&] { run::read_units(input.saved().front(), 0); });
}

/// The options are the variables, and the file is the job's command.
void read_environment(const Case& input) {
  const auto variable = [&](const char* name) {
    return input.has(name) ? std::optional(input.option(name)) : std::nullopt;
  };
  const auto job = launch::slurm_job(variable);
  if (job) expect(!contains(job->step_key(), "/"), "a step's key is a path");
  const auto words = split(input.text(), ' ');
  launch::unmeasured_nodes(job, {}, {words.begin(), words.end()});
  device::nvidia::visible_to_job(
      {{.uuid = "GPU-aa"},
       {.uuid = "GPU-ab", .slices = {{.uuid = "MIG-cc", .gpu_instance = 1, .compute_instance = 0}}},
       {.is_forbidden = true}},
      {.cuda_visible_devices = variable("CUDA_VISIBLE_DEVICES"),
       .cuda_device_order = variable("CUDA_DEVICE_ORDER"),
       .is_slurm_job = job.has_value(),
       .slurm_gpus = variable("SLURM_JOB_GPUS"),
       .slurm_gpus_on_node = variable("SLURM_GPUS_ON_NODE")});
}

void read_settings(const Case& input) {
  const std::string path = input.saved().front();
  load_settings({.file = path});
  predict::load_predict_settings(path);
}

/// The overrides' commands are split into words, and never run.
void read_daemon_file(const Case& input) {
  const std::string path = input.saved().front();
  attempt([&] { service::daemon::read_policy(path, {}); },
          [&] { service::daemon::read_overrides(path); });
}

/// The option `names` gives the files theirs.
void read_scripts(const Case& input) {
  const std::string listed = input.option("names");
  std::string_view names = listed;
  std::vector<scripts::Source> sources;
  sources.reserve(input.files.size());
  std::vector<const scripts::Source*> given;
  given.reserve(input.files.size());
  for (const std::string_view file : input.files)
    given.push_back(&sources.emplace_back(std::string(take_until(names, ',')), std::string(file)));
  scripts::lint(given, [&](const scripts::Source& /*script*/, const std::string& name) {
    const auto found = std::ranges::find(sources, name, &scripts::Source::path);
    return found == sources.end() ? nullptr : &*found;
  });
}

/// Plans from a profile, or prices the plan in a second file.
void read_pipeline(const Case& input) {
  PipelineOptions options{.microbatches = 4,
                          .schedule = static_cast<PipelineSchedule>(
                              parse_digits(input.option("schedule")).value_or(0) % 4),
                          .blocking_power_w = 70,
                          .frontier_points = 2};
  std::optional<PipelinePlan> given;
  if (input.files.size() > 1) {
    given = parse_pipeline_plan(input.files.back());
    expect_json(pipeline_plan_json(*given));
    options.schedule = given->schedule;
    options.chunks = given->chunks;
    options.microbatches = given->microbatches;
  }
  const pipeline::Graph graph = pipeline::graph_of(parse_pipeline_profile(input.text()), options);
  const PipelinePlan plan =
      given ? pipeline::priced(graph, *given) : pipeline::plan_of(graph, options);
  render(pipeline::document_of(graph, plan, options), input);
}

void read_batch_traces(const Case& input) {
  const std::vector<std::string> paths = input.saved();
  batch::read_traces({.training_path = paths.front(),
                      .power_path = paths.back(),
                      .workload = input.option("workload")});
}

void read_power_files(const Case& input) {
  const std::string path = input.saved().front();
  attempt([&] { read_power_profile(path); }, [&] { WindowReplay(path).next(); });
}

void read_rates(const Case& input) {
  meter::read_rate_file(input.saved().front(),
                        input.has("price") ? RateKind::kPrice : RateKind::kCarbon, std::nullopt);
}

/// Nothing is asked of a provider.
void read_rate_answer(const Case& input) {
  const RateOptions options{.timezone = "+01:00", .token = "token"};
  attempt([&] { static_cast<void>(ElectricityMaps("DE", options).read_answer(input.text())); },
          [&] {
            const Tariff tariff = OpenEi("label:2", options).read_answer(input.text());
            static_cast<void>(tariff.steps({.begin_s = 1.7e9, .end_s = 1.7e9 + kDay}));
          });
}

void read_daemon_answer(const Case& input) {
  const auto take = [](std::string_view body) {
    complaint_in(body);
    discovery_in(body);
    scopes_in(body);
    unix_s_in(body);
    figures_in(body);
    devices_in(body);
    return true;
  };
  take(input.text());
  EventReader events;
  for (const std::string_view piece : input.files) events.read(piece, take);
}

/// A line with the status, and then the body.
HttpReply reply_in(std::string_view file) {
  const auto status = parse_digits(take_until(file, '\n').substr(0, 3));
  return {.status = static_cast<int>(status.value_or(0)), .body = std::string(file)};
}

/// Answers each request with the next file, and then as a server that is gone.
std::function<HttpReply(const DaemonRequest&)> replies_of(const Case& input) {
  return [left = std::span(input.files)](const DaemonRequest& request) mutable {
    expect(std::ranges::none_of(request.path, is_blank),
           "an answer breaks the next request's line");
    if (left.empty()) return HttpReply{.outcome = HttpReply::Outcome::kUnreachable};
    const std::string_view file = left.front();
    left = left.subspan(1);
    return reply_in(file);
  };
}

/// One lease, from finding the GPU to the end of the job.
void read_lease_answers(const Case& input) {
  control::DaemonLink link({.socket_path = scratch_path("no-socket")}, replies_of(input));
  const DeviceInfo gpu{.uuid = "GPU-aa", .pci_address = "00000000:07:00.0"};
  expect(link.id_of(gpu).value_or(0) >= 0, "a GPU's id is negative");
  if (const auto offer = link.offer(gpu)) {
    expect_fit_to_show(offer->objection);
    expect(offer->limit_mw.value_or(0) >= 0, "a power limit is negative");
    for (const auto& clocks_mhz : {offer->core_clocks_mhz, offer->memory_clocks_mhz})
      expect(std::ranges::all_of(clocks_mhz, [](int mhz) { return mhz >= 0; }),
             "a clock is negative");
  }
  const auto opened = link.open_lease(60);
  const std::string lease = opened.value.value_or("");
  for (const device::Outcome& outcome :
       {opened.outcome, link.write(gpu, device::Setting::power_limit(200'000), lease).outcome,
        link.renew_lease(lease, 60).outcome, link.close_lease(lease), link.end_job("7").outcome})
    expect_fit_to_show(outcome.cause);
}

/// What the first of two ranks hears from `gputally serve`, and passes on to the other.
void read_plan_answers(const Case& input) {
  const auto source = stages::served_plans({.shape = {.gpus = 2, .microbatches = 2},
                                            .ranks = 2,
                                            .replicas = 1,
                                            .server = scratch_path("no-socket")},
                                           replies_of(input));
  if (input.has("notice")) source->take_notice({.slowdown = 1.2, .replica = 0});
  for (int look = 0; look < 3; ++look) {
    const stages::PlanNews news = source->news();
    stages::decode(stages::encode({.directive = news.directive, .server_job = news.server_job}));
  }
}

void read_prometheus_refusal(const Case& input) {
  expect_fit_to_show(diagnose(reply_in(input.text())).cause);
}

void read_counter_page(const Case& input) {
  work::waiting_requests(input.text());
  if (const auto selector = work::parse_selector(input.option("selector")))
    work::read_page(input.text(), *selector);
}

void read_printout(const Case& input) {
  using namespace service::daemon;
  const std::string_view text = input.text();
  parse_queue(text);
  launch::slurm::records_in(text, '|', {"name", "cpus", "memory", "gres"});
  launch::slurm::setting_in(text, "PrivateData");
  parse_gres_indices(text, "gpu07");
  count_whole_gpus(text);
  slurm_job_in_cgroups(text);
  doctor::parse_nvidia_smi(text, "GPU-aa");
  static const power_command::LinePattern step("--step", R"(step (\d+))");
  power_command::ProgressReader progress(step);
  for (const std::string_view piece : input.files) progress.read(1, piece);
  progress.take();
}

/// It is not run. A second file is what SQLite says of it.
void read_sql(const Case& input) {
  query::refuse_pitfalls(input.text());
  query::refuse_as_sqlite_does(input.text(), input.text().size() / 2, input.files.back());
}

void read_journal(const Case& input) {
  const control::JournalEntry entry = control::parse_entry(input.text());
  if (entry.defect.empty()) expect_json(control::format_entry(entry));
}

void read_rank_message(const Case& input) {
  attempt([&] { run::decode<run::Arrival>(input.text()); },
          [&] { run::decode<job::JobUse>(input.text()); },
          [&] { stages::encode(stages::decode(input.text())); });
}

constexpr auto kTextReaders = std::to_array<Reader>({
    {.family = "texts", .name = "word", .read = read_word},
    {.family = "texts", .name = "environment", .read = read_environment},
    {.family = "texts", .name = "settings", .read = read_settings},
    {.family = "texts", .name = "daemon-file", .read = read_daemon_file},
    {.family = "texts", .name = "scripts", .read = read_scripts},
    {.family = "texts", .name = "pipeline", .read = read_pipeline},
    {.family = "texts", .name = "batch-traces", .read = read_batch_traces},
    {.family = "texts", .name = "power-file", .read = read_power_files},
    {.family = "texts", .name = "rates", .read = read_rates},
    {.family = "texts", .name = "rate-answer", .read = read_rate_answer},
    {.family = "texts", .name = "daemon-answer", .read = read_daemon_answer},
    {.family = "texts", .name = "lease-answers", .read = read_lease_answers},
    {.family = "texts", .name = "plan-answers", .read = read_plan_answers},
    {.family = "texts", .name = "prometheus-refusal", .read = read_prometheus_refusal},
    {.family = "texts", .name = "counter-page", .read = read_counter_page},
    {.family = "texts", .name = "printout", .read = read_printout},
    {.family = "texts", .name = "sql", .read = read_sql},
    {.family = "texts", .name = "journal", .read = read_journal},
    {.family = "texts", .name = "rank-message", .read = read_rank_message},
});

}  // namespace

std::span<const Reader> text_readers() { return kTextReaders; }

}  // namespace gputally::fuzz
