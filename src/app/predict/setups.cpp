#include "app/predict/setups.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "app/predict/offers.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally::predict {
namespace {

constexpr int kMostGpusAsked = 1 << 20;
constexpr int kMostTokensAsked = 1 << 26;

void check_mode(const Options& options) {
  if (!options.has("inference")) {
    if (options.has("new-tokens"))
      throw UsageError("training generates no tokens", "Add --inference, or drop --new-tokens.");
    return;
  }
  for (const OptionHelp& option : predict_options()) {
    if (option.group != "Training" || !options.has(option.name)) continue;
    throw UsageError(fmt::format("--{} is for training", option.name),
                     option.name == "sharding"
                         ? "Inference divides a network with --tensor-parallel."
                         : "Drop it, or drop --inference.");
  }
}

Setup on_the_gpus(const Options& options, const Offer& offer) {
  constexpr int kUsualGpusPerNode = 8;
  constexpr int kMostParts = 1024;
  Setup setup{.gpu = offer.gpu,
              .nodes = options.count("nodes", kMostGpusAsked, 1),
              .tensor_parallel = options.count("tensor-parallel", kMostParts, 1),
              .pipeline_parallel = options.count("pipeline-parallel", kMostParts, 1)};
  setup.gpus =
      options.count("gpus", kMostGpusAsked, setup.tensor_parallel * setup.pipeline_parallel);
  setup.network_gb_per_s =
      options.number("network-gb-per-s", 0.01, 1e6).value_or(setup.network_gb_per_s);
  if (!options.has("nodes")) {
    Offer usual = offer;
    if (usual.gpus_per_node == 0) usual.gpus_per_node = kUsualGpusPerNode;
    return moved_to(usual, setup);
  }
  if (offer.gpus_per_node > 0 && setup.gpus / setup.nodes > offer.gpus_per_node) {
    throw UsageError(fmt::format("the settings give a node {} of the {}, not {}",
                                 offer.gpus_per_node, offer.gpu.name, setup.gpus / setup.nodes),
                     "Give more --nodes, or leave it out.");
  }
  return setup;
}

Setup common_setup(const Options& options, const Offer& offer) {
  check_mode(options);
  Setup setup = on_the_gpus(options, offer);
  setup.sharding = options.choice("sharding", setup.sharding);
  setup.mode = options.has("inference") ? Mode::kInference : Mode::kTraining;
  if (options.has("sequence-length"))
    setup.sequence_length = options.count("sequence-length", kMostTokensAsked, 0);
  setup.accumulation = options.count("accumulation", 1 << 30, 1);
  setup.precision = options.choice("precision", setup.precision);
  setup.quantisation = options.choice("quantisation", setup.quantisation);
  setup.attention = options.choice("attention", setup.attention);
  setup.optimizer = options.choice("optimizer", setup.optimizer);
  setup.checkpointing = options.has("checkpointing");
  setup.compiled = options.has("compile");
  setup.fused_loss = options.has("fused-loss");
  setup.lora_rank = options.count("lora-rank", 1 << 16, 0);
  setup.generated_tokens = options.count("new-tokens", kMostTokensAsked, 0);
  setup.loader_s = options.seconds("loader-time", kDay);
  return setup;
}

RunLength run_length(const Options& options) {
  const int given =
      int{options.has("steps")} + int{options.has("samples")} + int{options.has("tokens")};
  if (given > 1)
    throw UsageError("the run has two lengths", "Give one of --steps, --samples and --tokens.");
  if (given == 0 && options.has("epochs"))
    throw UsageError("--epochs needs an epoch's length", "Add --samples, --tokens or --steps.");
  return {.steps = options.amount("steps"),
          .samples = options.amount("samples"),
          .tokens = options.amount("tokens"),
          .epochs = options.number("epochs", 0.001, 1e6).value_or(1)};
}

void read_edges(const Options& options, std::string_view name, Edges& edges) {
  if (!options.has(name)) return;
  const std::vector<double> both = options.numbers(name, 0, 1);
  if (both.size() != 2 || both[0] >= both[1]) {
    throw UsageError(fmt::format("--{} is not two rising numbers", name),
                     "Give where medium and high begin, as in 0.2,0.7.");
  }
  edges = {.medium = both[0], .high = both[1]};
}

Question question_of(const Options& options, const PredictSettings& settings) {
  const std::string usual = settings.gpu.empty() ? "a100-40gb" : settings.gpu;
  Question question{.offer = find_offer(settings, options.has("gpu") ? options.text("gpu") : usual),
                    .length = run_length(options),
                    .swept_batch_sizes = options.counts("sweep-batch-sizes", kLargestBatch)};
  std::ranges::sort(question.swept_batch_sizes);
  question.offers = offers_beside(settings, question.offer);
  for (const std::string& name : options.texts("sweep-gpus"))
    question.swept_offers.push_back(find_offer(settings, name));
  if (question.swept_offers.empty())
    question.swept_offers = offers_to_sweep(settings, question.offer);
  read_edges(options, "smact-edges", question.edges.smact);
  read_edges(options, "smocc-edges", question.edges.smocc);
  read_edges(options, "drama-edges", question.edges.drama);
  return question;
}

std::int64_t usual_batch(const Network& network, Mode mode) {
  const double usual = network.sequence ? 8 : 32;
  return std::llround(network.batch.value_or(mode == Mode::kInference ? 1 : usual));
}

/// As near as the GPU comes to the type that the weights are stored in.
Precision stored_precision(const Network& network, const Hardware& gpu) {
  const bool is_bf16 = network.weight_type == "bfloat16";
  if (is_bf16 && gpu.bf16_tflops) return Precision::kBf16;
  const bool has_16_bits = is_bf16 || network.weight_type == "float16";
  return has_16_bits && gpu.fp16_tflops ? Precision::kFp16 : Precision::kFp32;
}

Quantisation stored_quantisation(const Network& network) {
  if (network.quantised_bits <= 4.0) return Quantisation::kInt4;
  return network.quantised_bits <= 8.0 ? Quantisation::kInt8 : Quantisation::kNone;
}

}  // namespace

Asked::Asked(OptionWords words)
    : options_(std::move(words)),
      settings_(load_predict_settings(options_.text("settings"))),
      question_(question_of(options_, settings_)),
      batch_sizes_(options_.counts("batch-size", kLargestBatch)),
      common_(common_setup(options_, question_.offer)) {
  check_setup(common_);
  if (options_.has("sharding") && common_.sharding != Sharding::kNone &&
      common_.data_parallel() == 1) {
    throw UsageError("--sharding has no GPUs to divide anything among",
                     "Give more --gpus, or drop it. Offloading to the CPU is not modelled.");
  }
}

std::string Asked::model_path() const {
  return options_.has("model") ? options_.text("model") : settings_.model_path;
}

std::string Asked::calibrations_path() const {
  return options_.has("calibrations") ? options_.text("calibrations") : settings_.calibrations_path;
}

bool Asked::wants_sweep() const {
  return options_.has("sweep") || options_.has("sweep-gpus") || options_.has("sweep-batch-sizes");
}

void Asked::check_against(const std::vector<const Network*>& networks) const {
  if (batch_sizes_.size() > 1 && batch_sizes_.size() != networks.size()) {
    throw UsageError(fmt::format("--batch-size has {} sizes for {}", batch_sizes_.size(),
                                 counted(std::ssize(networks), "network")),
                     "Give one, or one for each. To try several, use --sweep-batch-sizes.");
  }
  const auto need = [&](const char* name, const auto& holds, const char* what) {
    if (!options_.has(name) || std::ranges::any_of(networks, holds)) return;
    throw UsageError(fmt::format("--{} is for a network that {}", name, what),
                     "Drop it, or describe the network by its config.json.");
  };
  const auto takes_a_sequence = [](const Network* each) {
    return static_cast<bool>(each->sequence);
  };
  need("sequence-length", takes_a_sequence, "takes sequences of any length");
  need("tokens", takes_a_sequence, "takes sequences of any length");
  need("new-tokens", &Network::has_kv_cache, "generates them, with a KV cache");
}

Setup Asked::setup_for(const Network& network, std::size_t position) const {
  Setup setup = common_;
  setup.batch_size = batch_sizes_.empty() ? usual_batch(network, setup.mode)
                                          : batch_sizes_[position % batch_sizes_.size()];
  setup.sequence_length =
      network.sequence ? setup.sequence_length.or_else(network.sequence) : Maybe<>();
  if (setup.generated_tokens > 0 && !network.has_kv_cache()) setup.generated_tokens = 0;
  if (!options_.has("precision")) setup.precision = stored_precision(network, setup.gpu);
  const bool is_frozen = setup.mode == Mode::kInference || setup.lora_rank > 0;
  if (!options_.has("quantisation") && is_frozen) setup.quantisation = stored_quantisation(network);
  check_setup(setup);
  return setup;
}

OptionWords Asked::defaults_in(const Setup& setup) const {
  OptionWords words = words_of(setup);
  std::erase_if(words, [&](const auto& word) {
    const std::string& name = word.first;
    const bool matters = name == "gpu" || name == "batch-size" || name == "sequence-length" ||
                         name == "precision" || (name == "nodes" && setup.nodes > 1) ||
                         (name == "quantisation" && setup.quantisation != Quantisation::kNone) ||
                         (name == "optimizer" && setup.mode == Mode::kTraining) ||
                         (name == "network-gb-per-s" && setup.nodes > 1);
    return !matters || options_.has(name);
  });
  return words;
}

Setup setup_for(const OptionWords& words, const Network& network) {
  const Asked asked(words);
  asked.check_against({&network});
  return asked.setup_for(network);
}

}  // namespace gputally::predict
