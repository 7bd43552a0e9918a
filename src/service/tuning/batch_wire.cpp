#include "service/tuning/batch_wire.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally::service::batch_wire {
namespace {

using Json = nlohmann::json;

Response reply_with(const Json& json, int status = 200) {
  return json_response(json.dump(-1, ' ', false, Json::error_handler_t::replace), status);
}

[[noreturn]] void refuse_input(const std::vector<std::string>& place, const std::string& message,
                               const char* type = "value_error") {
  const Json detail = {{"loc", Json(place)}, {"msg", message}, {"type", type}};
  throw HttpError(reply_with({{"detail", Json::array({detail})}}, 422), message);
}

/// Python writes the metric of a run that has diverged as `NaN` or `Infinity`, which are no JSON.
std::string with_null_for_non_numbers(std::string_view text) {
  std::string json;
  for (bool is_quoted = false; !text.empty();) {
    std::size_t length = is_quoted && text[0] == '\\' && text.size() > 1 ? 2 : 1;
    std::string_view piece = text.substr(0, length);
    if (piece == "\"") is_quoted = !is_quoted;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (is_quoted || !text.starts_with(word)) continue;
      piece = "null";
      length = word.size();
    }
    json += piece;
    text.remove_prefix(length);
  }
  return json;
}

/// A body's fields, read as leniently as pydantic does. Those that are not asked for are ignored.
class Fields {
 public:
  explicit Fields(std::string_view body)
      : given_(Json::parse(with_null_for_non_numbers(body), nullptr, false)) {
    if (!given_.is_object()) refuse_input({"body"}, "value is not a valid JSON object");
  }

  /// Without a fallback it is required.
  template <typename T>
  T get(const char* name, const std::optional<T>& fallback = std::nullopt) {
    if (!given_.contains(name) && !fallback)
      refuse_input({"body", name}, "field required", "value_error.missing");
    T value = fallback.value_or(T());
    if (given_.contains(name) && !convert(given_[name], value))
      refuse_input({"body", name}, "value is not of the field's type", "type_error");
    taken_[name] = value;
    return value;
  }

  template <typename T>
  std::optional<T> get_or_null(const char* name, const std::optional<T>& fallback = std::nullopt) {
    if (!is_null(name) && (fallback || given_.contains(name))) return get<T>(name, fallback);
    taken_[name] = nullptr;
    return std::nullopt;
  }

  [[nodiscard]] bool is_null(const char* name) const {
    return given_.contains(name) && given_[name].is_null();
  }

  Json& taken() { return taken_; }

 private:
  static bool convert(const Json& json, std::string& text) {
    if (json.is_string()) text = json.get<std::string>();
    return json.is_string();
  }

  static bool convert(const Json& json, bool& flag) {
    if (json.is_boolean()) flag = json.get<bool>();
    return json.is_boolean();
  }

  static bool convert(const Json& json, double& number) {
    const Json spelt =
        json.is_string() ? Json::parse(json.get<std::string>(), nullptr, false) : Json();
    const Json& value = json.is_string() ? spelt : json;
    if (value.is_number()) number = value.get<double>();
    return value.is_number();
  }

  static bool convert(const Json& json, std::int64_t& whole) {
    if (json.is_number_integer()) {
      whole = json.get<std::int64_t>();
      return !json.is_number_unsigned() || whole >= 0;
    }
    double number = 0;
    if (!convert(json, number) || number != std::floor(number) || std::abs(number) > 1e15)
      return false;
    whole = static_cast<std::int64_t>(number);
    return true;
  }

  static bool convert(const Json& json, std::vector<std::int64_t>& wholes) {
    if (!json.is_array()) return false;
    for (const Json& each : json)
      if (!convert(each, wholes.emplace_back())) return false;
    return true;
  }

  Json given_;
  Json taken_;
};

batch::Job job_in(Fields& fields, batch::PolicyKind usual_policy) {
  using Whole = std::int64_t;
  const auto beta = fields.get_or_null<double>("beta_knob", 2.0);
  const auto policy = fields.get_or_null<std::string>("policy");
  return batch::checked(
      {.sizes = fields.get<std::vector<Whole>>("batch_sizes"),
       .default_size = fields.get<Whole>("default_batch_size"),
       .max_epochs = fields.get<Whole>("max_epochs", 100),
       .eta = fields.get<double>("eta_knob", 0.5),
       .max_power_w = fields.get<double>("max_power"),
       .beta = Maybe<>::from(beta),
       .policy = policy ? batch::policy_named(*policy) : usual_policy,
       .window = std::max<Whole>(0, fields.get<Whole>("window_size", 0)),
       .expected_runs = fields.get_or_null<Whole>("expected_runs").value_or(0),
       .seed = static_cast<std::uint64_t>(fields.get_or_null<Whole>("mab_seed").value_or(0)),
       .zeus = {.pruning_rounds = fields.get<Whole>("num_pruning_rounds", 2),
                .explorations = fields.get<Whole>("mab_num_explorations", 2),
                .prior_mean = fields.get<double>("mab_prior_mean", 0.0),
                .prior_precision = fields.get<double>("mab_prior_precision", 0.0)}});
}

Goal goal_in(Fields& fields) {
  return {.target = fields.get<double>("target_metric", 0.5),
          .higher_is_better = fields.get<bool>("higher_is_better_metric", true)};
}

TrialId trial_in(Fields& fields) {
  return {.job_id = fields.get<std::string>("job_id"),
          .batch_size = fields.get<std::int64_t>("batch_size"),
          .number = fields.get<std::int64_t>("trial_number")};
}

}  // namespace

Registration read_registration(std::string_view body, batch::PolicyKind usual_policy) {
  Fields fields(body);
  Registration registration{.job_id = fields.get_or_null<std::string>("job_id"),
                            .prefix = fields.get<std::string>("job_id_prefix")};
  try {
    registration.job = job_in(fields, usual_policy);
  } catch (const Error& error) {
    refuse_input({"body", "__root__"}, with_remedy(error));
  }
  goal_in(fields);
  if (fields.get<std::int64_t>("number_of_gpus") <= 0)
    refuse_input({"body", "number_of_gpus"}, "ensure this value is greater than 0");
  if (fields.get<std::string>("gpu_model").empty())
    refuse_input({"body", "gpu_model"}, "ensure this value is not empty");
  if (registration.job_id && !registration.job_id->starts_with(registration.prefix))
    refuse_input({"body", "__root__"}, "job_id does not start with job_id_prefix");

  Json& taken = fields.taken();
  taken["batch_sizes"] = registration.job.sizes;
  taken.erase("job_id");
  // These are not Zeus's, so a client that does not give them does not get them back.
  for (const char* name : {"policy", "expected_runs"})
    if (taken[name].is_null()) taken.erase(name);
  registration.fields = taken.dump();
  return registration;
}

TrialId read_trial_id(std::string_view body) {
  Fields fields(body);
  return trial_in(fields);
}

TrainingResult read_training_result(std::string_view body) {
  Fields fields(body);
  return {.trial = trial_in(fields),
          .time_s = fields.get<double>("time"),
          .energy_j = fields.get<double>("energy"),
          .metric = fields.is_null("metric") ? Maybe<>() : fields.get<double>("metric"),
          .epoch = fields.get<std::int64_t>("current_epoch")};
}

std::string read_job_id(const Request& request) {
  for (std::string_view parameter : split(request.query, '&')) {
    if (take_until(parameter, '=') != "job_id") continue;
    std::string spelt(parameter);
    std::ranges::replace(spelt, '+', ' ');
    if (const auto job_id = strictly_decoded(spelt)) return *job_id;
  }
  refuse_input({"query", "job_id"}, "field required", "value_error.missing");
}

Goal goal_in(const std::string& fields) {
  Fields stored(fields);
  return goal_in(stored);
}

Response job_reply(const std::string& job_id, const std::string& fields, int status) {
  Json job = Json::parse(fields);
  job["job_id"] = job_id;
  return reply_with(job, status);
}

Response trial_reply(const TrialId& trial) {
  return reply_with(
      {{"job_id", trial.job_id}, {"batch_size", trial.batch_size}, {"trial_number", trial.number}});
}

Response verdict_reply(bool stops, bool has_converged, const std::string& message) {
  return reply_with({{"stop_train", stops}, {"converged", has_converged}, {"message", message}});
}

Response refusal(int status, const std::string& message) {
  return reply_with({{"message", message}}, status);
}

}  // namespace gputally::service::batch_wire
