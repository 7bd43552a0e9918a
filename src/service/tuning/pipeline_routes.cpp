#include "service/tuning/pipeline_routes.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/io/input.hpp"
#include "formats/pipeline/pipeline_files.hpp"
#include "model/pipeline.hpp"
#include "service/tuning/pipeline_wire.hpp"
#include "tune/pipeline/planner.hpp"

namespace gputally::service {
namespace {

/// One request about a job.
struct PipelineCall {
  PipelineJobs& jobs;
  const Request& request;
  const Reply& reply;

  [[nodiscard]] PipelineJob job() const { return jobs.job(request.path_values.at("job")); }
  void answer(std::string json, int status = 200) const {
    reply.send(json_response(std::move(json), status));
  }
};

/// Runs `read`, whose `Error` is the client's fault.
template <typename Read>
auto as_given(const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    const std::string line = error.line() > 0 ? fmt::format("Line {}: ", error.line()) : "";
    throw HttpError(422, line + with_remedy(error));
  } catch (const Error& error) {
    throw HttpError(422, with_remedy(error));
  }
}

void register_pipeline_job(const PipelineCall& call) {
  const auto [degrees, metadata] = read_job_registration(call.request.body);
  call.answer(fmt::format(R"("{}")", call.jobs.add_job(degrees, metadata)));
}

void register_rank(const PipelineCall& call) {
  const PipelineJob job = call.job();
  call.jobs.add_rank(job, read_pipeline_rank(call.request.body, job.degrees));
  call.answer("null");
}

void get_schedule(const PipelineCall& call) {
  const PipelineJob job = call.job();
  const auto rank =
      Query(call.request.query, {"rank"}).integer("rank", 0, job.degrees.world_size() - 1);
  call.jobs.await_schedule(job, static_cast<int>(rank), call.reply);
}

void post_result(const PipelineCall& call) {
  const PipelineJob job = call.job();
  call.jobs.add_result(job, read_profiling_result(call.request.body, job.degrees));
  call.answer("null");
}

void get_results(const PipelineCall& call) { call.answer(call.jobs.results_json(call.job())); }

PipelineOptions pipeline_options_in(const Request& request) {
  const Query query(request.query, {"microbatches", "schedule", "chunks", "blocking_power_w"});
  PipelineOptions options{.microbatches =
                              static_cast<int>(query.integer("microbatches", 1, 1'000'000))};
  if (query.has("schedule")) options.schedule = pipeline_schedule_named(query.text("schedule"));
  if (query.has("chunks")) options.chunks = query.integer("chunks", 1, kMostPipelineStages);
  if (query.has("blocking_power_w")) options.blocking_power_w = query.number("blocking_power_w");
  return options;
}

/// Refuses at once whatever would make the planning fail.
ProfileToPlan checked_profile(const PipelineJob& job, const std::string& body,
                              PipelineOptions options) {
  const PipelineProfile profile = parse_pipeline_profile(body);
  const pipeline::Graph graph = pipeline::graph_of(profile, options);
  if (graph.shape.gpus != job.degrees.pipeline) {
    throw HttpError(422, fmt::format("The profile is of {}, but the job's pp_degree is {}.",
                                     counted(graph.shape.gpus, "GPU"), job.degrees.pipeline));
  }
  options.chunks = graph.shape.chunks;
  options.blocking_power_w = graph.blocking_power_w;
  return {.job_id = job.id, .csv = pipeline_profile_csv(profile), .options = options};
}

void post_profile(const PipelineCall& call) {
  const PipelineJob job = call.job();
  call.jobs.add_profile(as_given(
      [&] { return checked_profile(job, call.request.body, pipeline_options_in(call.request)); }));
  call.answer("null", 202);
}

void get_status(const PipelineCall& call) { call.answer(call.jobs.status_json(call.job())); }

void get_plan(const PipelineCall& call) {
  const PipelineJob job = call.job();
  const Query query(call.request.query, {"dp_rank"});
  std::optional<int> dp_rank;
  if (query.has("dp_rank")) dp_rank = query.integer("dp_rank", 0, job.degrees.data - 1);
  call.answer(call.jobs.plan_json(job, dp_rank));
}

void post_straggler(const PipelineCall& call) {
  const PipelineJob job = call.job();
  call.jobs.set_straggler(job,
                          as_given([&] { return read_straggler(call.request.body, job.degrees); }));
  call.answer("null");
}

}  // namespace

std::vector<Route> pipeline_routes(PipelineJobs& jobs) {
  const auto route = [&jobs](const char* method, const char* path,
                             void (*serve)(const PipelineCall&)) {
    const auto answer = [&jobs, serve](const Request& request, const Reply& reply) {
      try {
        serve({.jobs = jobs, .request = request, .reply = reply});
      } catch (const HttpError& error) {
        reply.send(pipeline_refusal(error.response().status, error.what()));
      } catch (const Error& error) {
        reply.send(pipeline_refusal(500, with_remedy(error)));
      }
    };
    return Route{.method = method, .path = path, .answer_later = answer};
  };
  return {route("POST", "/register_job", register_pipeline_job),
          route("POST", "/register_rank/{job}", register_rank),
          route("GET", "/schedule/{job}", get_schedule),
          route("POST", "/result/{job}", post_result),
          route("GET", "/result/{job}", get_results),
          route("POST", "/profile/{job}", post_profile),
          route("GET", "/status/{job}", get_status),
          route("GET", "/plan/{job}", get_plan),
          route("POST", "/straggler/{job}", post_straggler)};
}

}  // namespace gputally::service
