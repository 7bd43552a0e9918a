#include <span>
#include <utility>

#include "report/json_writer.hpp"
#include "report/predict/predict_parts.hpp"
#include "report/predict/wording.hpp"

namespace gputally::predict {
namespace {

constexpr auto kInline = JsonWriter::Layout::kOneLine;

Value whole_or_null(Maybe<> number) {
  constexpr double kLargestExact = 9e15;
  return number < kLargestExact ? Value(static_cast<std::int64_t>(*number)) : Value(number);
}

void write_range(JsonWriter& json, Maybe<> value, Maybe<> low, Maybe<> high) {
  json.key("value").value(value);
  json.key("low").value(low);
  json.key("high").value(high);
}

void write_terms(JsonWriter& json, std::span<const Term> terms) {
  json.key("parts").open_object();
  for (const Term& term : terms) json.key(term.key).value(term.value);
  json.close();
}

void write_figure(JsonWriter& json, Quantity quantity, const Trial& trial) {
  const Figure& figure = trial.prediction[quantity];
  json.key(key_of(quantity)).open_object(kInline);
  write_range(json, figure.value, figure.low, figure.high);
  if (figure.level) json.key("class").value(name_of(*figure.level));
  json.key("calibrated").value(figure.is_calibrated);
  json.key("coverage").value(figure.coverage);
  json.key("rests_on").value(figure.rests_on);
  if (quantity == Quantity::kMemory) write_terms(json, memory_terms(trial));
  if (quantity == Quantity::kStepTime) write_terms(json, time_terms(trial));
  json.close();
}

void write_setup(JsonWriter& json, const Setup& setup) {
  const bool trains = setup.mode == Mode::kTraining;
  json.key("setup").open_object(kInline);
  json.key("gpu").value(setup.gpu.name);
  json.key("gpus").value(setup.gpus);
  json.key("nodes").value(setup.nodes);
  json.key("network_gb_per_s").value(setup.network_gb_per_s);
  json.key("tensor_parallel").value(setup.tensor_parallel);
  json.key("pipeline_parallel").value(setup.pipeline_parallel);
  json.key("batch_size").value(setup.batch_size);
  json.key("sequence_length").value(whole_or_null(setup.sequence_length));
  json.key("precision").value(word_of(setup.precision));
  json.key("quantisation").value(word_of(setup.quantisation));
  json.key("attention").value(word_of(setup.attention));
  json.key("compile").value(setup.compiled);
  json.key("loader_time_s").value(setup.loader_s);
  json.key("inference").value(!trains);
  json.key("new_tokens").value(setup.generated_tokens);
  json.key("accumulation").value(setup.accumulation);
  json.key("optimizer").value(word_of(trains ? setup.optimizer : Optimizer::kNone));
  json.key("checkpointing").value(setup.checkpointing);
  json.key("fused_loss").value(setup.fused_loss);
  json.key("sharding").value(word_of(setup.sharding));
  json.key("lora_rank").value(setup.lora_rank);
  json.close();
}

void write_whole_run(JsonWriter& json, const std::optional<WholeRun>& run) {
  json.key("run");
  if (!run) {
    json.value({});
    return;
  }
  json.open_object(kInline);
  json.key("steps").value(whole_or_null(run->steps));
  json.key("time_s").open_object();
  write_range(json, run->time_s, run->low_s, run->high_s);
  json.close();
  json.key("time_limit_s").value(run->limit_s);
  json.key("gpu_hours").value(run->gpu_hours);
  json.key("energy_j").value(run->energy_j);
  json.close();
}

void write_smallest(JsonWriter& json, const Placement* smallest) {
  json.key("smallest_gpu");
  if (smallest == nullptr) {
    json.value({});
    return;
  }
  json.open_object(kInline);
  json.key("name").value(smallest->offer.gpu.name);
  json.key("capacity_mib").value(smallest->offer.gpu.memory_mib);
  json.key("step_s").value(smallest->trial.step().value);
  json.key("sbatch").value(smallest->sbatch_line());
  json.close();
}

void write_job(JsonWriter& json, const PredictEntry& entry) {
  const Network& network = entry.run.network;
  const Trial& trial = entry.job->trial;
  const Extent extent{.batch = static_cast<double>(trial.setup.batch_size),
                      .sequence = trial.setup.sequence_length.value_or(0)};
  json.key("family").value(name_of(network.family()));
  json.key("parameters").value(whole_or_null(network.parameters()));
  json.key("active_parameters").value(whole_or_null(network.active_parameters()));
  json.key("forward_flops").value(network.forward_flops().at(extent));
  json.key("training_flops").value(network.training_flops().at(extent));
  json.key("unknown_operators").texts(network.unknown_operators(), kInline);
  write_setup(json, trial.setup);
  for (const Quantity quantity : kQuantities) write_figure(json, quantity, trial);
  json.key("fits").value(trial.probably_fits());
  json.key("verdict").value(word_for(trial.verdict()));
  json.key("needed_mib").value(trial.needed_mib());
  json.key("capacity_mib").value(trial.setup.gpu.memory_mib);
  json.key("largest_safe_batch")
      .value(entry.alternatives ? Value(entry.alternatives->largest_safe_batch) : Value());
  json.key("samples_per_s").value(trial.samples_per_s());
  json.key("tokens_per_s").value(trial.tokens_per_step() / trial.step().value);
  json.key("mfu").value(mfu_of(trial));
  json.key("bottleneck").value(word_for(trial.prediction.estimate.bottleneck));
  write_whole_run(json, entry.job->run);
  json.key("sbatch").value(
      trial.verdict() == Verdict::kDoesNotFit ? Value() : Value(entry.job->sbatch_line()));
  write_smallest(json, entry.smallest());
}

}  // namespace

std::string predictions_json(const PredictResults& results) {
  JsonWriter json;
  json.open_list();
  for (const PredictEntry& entry : results.entries) {
    json.open_object();
    json.key("name").value(entry.run.network.name);
    json.key("input").value(entry.input);
    json.key("line").value(entry.run.line > 0 ? Value(entry.run.line) : Value());
    json.key("problem").value(Value::unless_empty(entry.run.problem));
    if (entry.job) {
      write_job(json, entry);
    } else {
      for (const Quantity quantity : kQuantities) {
        json.key(key_of(quantity)).open_object(kInline);
        write_range(json, {}, {}, {});
        json.close();
      }
    }
    json.close();
  }
  json.close();
  return std::move(json).take();
}

}  // namespace gputally::predict
