#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "client/daemon/daemon_client.hpp"
#include "control/pipeline/plan_source.hpp"
#include "formats/json/value.hpp"
#include "formats/pipeline/pipeline_files.hpp"

namespace gputally::stages {
namespace {

/// For so long the last plan holds, though the server does not answer.
constexpr double kServerOutageS = 60;
constexpr double kRequestS = 10;

class ServedPlans final : public PlanSource {
 public:
  ServedPlans(const PlanRequest& request, std::function<HttpReply(const DaemonRequest&)> answer)
      : shape_(request.shape), client_(daemon_at(request.server)), answer_(std::move(answer)) {
    if (!answer_) answer_ = [this](const DaemonRequest& asked) { return client_.send(asked); };
    const int peers = std::max(request.ranks / shape_.gpus, 1);
    const int replicas = peers % request.replicas == 0 ? request.replicas : peers;
    const std::string body =
        fmt::format(R"({{"pp_degree":{},"dp_degree":{},"tp_degree":{},"world_size":{}}})",
                    shape_.gpus, replicas, peers / replicas, shape_.gpus * peers);
    job_ = json_of(ask("POST", "/register_job", body)).text();
    if (job_.empty()) refuse("no name for the job");
  }

  void take_profile(const PipelineProfile& profile) override {
    ask("POST",
        fmt::format("{}?microbatches={}&schedule={}&chunks={}", path_of("profile"),
                    shape_.microbatches, name_of(shape_.schedule), shape_.chunks),
        pipeline_profile_csv(profile));
  }

  void take_notice(const Straggler& straggler) override { unsent_notice_ = straggler; }

  PlanNews news() override {
    try {
      const auto remark = send_notice();
      PlanNews news = look();
      news.remark = remark;
      answered_s_ = monotonic_s();
      return news;
    } catch (const Outage&) {
      if (monotonic_s() - answered_s_ > kServerOutageS) throw;
      return {.server_job = job_};
    }
  }

 private:
  /// What may pass: no answer, a busy server, or a plan that is being replaced.
  class Outage : public Error {
   public:
    explicit Outage(const Error& error) : Error(error) {}
  };

  HttpReply send(const char* method, std::string path, std::string body) {
    return answer_({.method = method,
                    .path = std::move(path),
                    .body = std::move(body),
                    .timeout_s = kRequestS});
  }

  std::string ask(const char* method, std::string path, std::string body = "") {
    return body_of(send(method, std::move(path), std::move(body)));
  }

  [[nodiscard]] std::string body_of(HttpReply reply) const {
    if (reply.is_success()) return std::move(reply.body);
    const bool is_answered = reply.outcome == HttpReply::Outcome::kAnswered;
    if (!is_answered || reply.status == 409 || reply.status == 429 || reply.status >= 500)
      throw Outage(client_.failure(reply));
    throw client_.failure(reply);
  }

  [[noreturn]] void refuse(std::string_view what) const {
    throw Error(fmt::format("the server at {} gave {}", client_.address().shown(), what),
                "Give the address of a `gputally serve`.");
  }

  JsonValue json_of(const std::string& body) {
    const auto value = parser_.parse(body);
    if (!value) refuse("an answer that is not JSON");
    return *value;
  }

  [[nodiscard]] std::string path_of(std::string_view route) const {
    return fmt::format("/{}/{}", route, percent_encoded(job_));
  }

  std::optional<Warning> send_notice() {
    if (!unsent_notice_) return std::nullopt;
    const auto [slowdown, replica] = *unsent_notice_;
    HttpReply reply = send("POST", path_of("straggler"),
                           fmt::format(R"({{"slowdown":{}{}}})", slowdown,
                                       replica ? fmt::format(R"(,"dp_rank":{})", *replica) : ""));
    const bool is_refused = reply.status == 409;
    if (!is_refused) std::ignore = body_of(std::move(reply));
    unsent_notice_.reset();
    revision_ = std::nullopt;
    return is_refused ? std::optional(no_straggler_plan()) : std::nullopt;
  }

  Directive fetch(std::string_view query) {
    const PipelinePlan plan = parse_pipeline_plan(ask("GET", path_of("plan").append(query)));
    check_fit(plan, shape_);
    return directive_from(plan);
  }

  PlanNews look() {
    const JsonValue status = json_of(ask("GET", path_of("status")));
    const std::string_view state = status["state"].text();
    if (state == "failed") {
      throw Error(
          fmt::format("the server could not plan: {}", excerpt(status["error"].text(), 400)),
          "Check the profile with `gputally tune pipeline`.");
    }
    const Maybe<> revision = status["revision"].number();
    if (state.empty() || !revision) refuse("no state of the job");
    PlanNews news{.wants_profile = state == "no_profile", .server_job = job_};
    if (state != "ready" || revision == revision_) return news;

    Straggler straggler{.slowdown = status["straggler"].number().value_or(1)};
    Directive directive = fetch("");
    if (const Maybe<> replica = status["straggler_dp_rank"].number();
        straggler.slowdown > 1 && replica >= 0.0 && replica < 1e9) {
      straggler.replica = static_cast<int>(*replica);
      directive.stragglers_clocks_mhz =
          fetch(fmt::format("?dp_rank={}", *straggler.replica)).clocks_mhz;
    }
    // A notice may have come between the status and the plan.
    if (json_of(ask("GET", path_of("status")))["revision"].number() != revision) return news;
    if (straggler.slowdown > 1) directive.planned_saving_fraction.reset();
    directive.straggler = straggler;
    news.directive = std::move(directive);
    revision_ = revision;
    return news;
  }

  PipelineShape shape_;
  DaemonClient client_;
  std::function<HttpReply(const DaemonRequest&)> answer_;
  JsonParser parser_;
  std::string job_;
  std::optional<Straggler> unsent_notice_;
  /// Of the last plan that was passed on.
  Maybe<> revision_;
  double answered_s_ = monotonic_s();
};

}  // namespace

std::unique_ptr<PlanSource> served_plans(const PlanRequest& request,
                                         std::function<HttpReply(const DaemonRequest&)> answer) {
  return std::make_unique<ServedPlans>(request, std::move(answer));
}

}  // namespace gputally::stages
