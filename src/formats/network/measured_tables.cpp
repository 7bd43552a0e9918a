#include "formats/network/measured_tables.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/network/named_cells.hpp"
#include "formats/network/read_networks.hpp"

namespace gputally::predict {
namespace reading {
namespace {

namespace fs = std::filesystem;

/// GPUMemNet's timm runs from here up may have run out of memory.
constexpr double kDoubtfulTimmMib = 38'000;

struct MptShape {
  std::string_view size;
  int width;
  int heads;
  int layers;
};

/// From LLM Foundry's pretraining recipes. Each row's count of parameters checks them.
// NOLINTBEGIN(modernize-use-designated-initializers): a table
constexpr auto kMptShapes = std::to_array<MptShape>({
    {"125m", 768, 12, 12},
    {"350m", 1024, 16, 24},
    {"760m", 1536, 12, 24},
    {"1b", 2048, 16, 24},
    {"3b", 2560, 32, 32},
    {"7b", 4096, 32, 32},
    {"13b", 5120, 40, 40},
    {"30b", 7168, 56, 48},
    {"70b", 8192, 64, 80},
});
// NOLINTEND(modernize-use-designated-initializers)

Hardware measured_gpu(std::string_view name) {
  if (auto gpu = find_hardware(name)) return *std::move(gpu);
  throw Error(fmt::format("the GPU '{}' is unknown", excerpt(name)), "Remove its rows.");
}

/// By name. Empty if there is no such folder.
std::map<std::string, fs::path> files_by_stem(const fs::path& folder) {
  std::map<std::string, fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    files.emplace(entry.path().stem().string(), entry.path());
  return files;
}

/// NeuSight's options are `fusion`, or a kind of parallelism with its GPUs: `dp4`, `tp4`, and
/// `pp4_1` with one microbatch. Its batch is that of all the GPUs.
void apply_neusight_option(std::string_view option, Setup& setup) {
  if (option.empty()) return;
  setup.compiled = option == "fusion";
  if (setup.compiled) return;
  std::string_view numbers = option.substr(std::min<std::size_t>(2, option.size()));
  setup.gpus = parse_digits<int>(take_until(numbers, '_').substr(0, 6)).value_or(0);
  int parts = 1;
  if (option.starts_with("dp")) {
    parts = setup.gpus;
  } else if (option.starts_with("tp")) {
    setup.tensor_parallel = setup.gpus;
  } else if (option.starts_with("pp")) {
    setup.pipeline_parallel = setup.gpus;
    parts = setup.accumulation = parse_digits<int>(numbers.substr(0, 6)).value_or(1);
  } else {
    throw Error(fmt::format("the option '{}' is unknown", excerpt(option)), "Remove its rows.");
  }
  setup.batch_size /= std::max(1, parts);
}

class MeasuredFolder {
 public:
  explicit MeasuredFolder(fs::path folder) : folder_(std::move(folder)) {}

  MeasuredTables read() && {
    const fs::path real = folder_ / "real_models";
    summaries_ = files_by_stem(real / "summaries");
    traces_ = files_by_stem(real / "timm");
    read_table(real / "cnn_memory.csv", &MeasuredFolder::add_cnn);
    read_table(real / "memory_vs_estimators.csv", &MeasuredFolder::add_transformer);
    if (!traces_.empty())
      read_table(real / "timm_memory_faketensor.csv", &MeasuredFolder::add_timm);
    read_table(folder_ / "neusight/e2e_latency.csv", &MeasuredFolder::add_neusight);
    read_table(folder_ / "llm_foundry/mpt_training_throughput.csv", &MeasuredFolder::add_mpt);
    return std::move(tables_);
  }

 private:
  void read_table(const fs::path& path, void (MeasuredFolder::*add)(const NamedCells&)) {
    for_each_named_row(path, [&](const NamedCells& cells) { (this->*add)(cells); });
  }

  /// Reads each description once.
  const Network& network(const std::string& key,
                         const std::function<std::vector<LabelledRun>()>& read) {
    const Network*& known = networks_[key];
    if (known == nullptr) {
      known = tables_.networks.emplace_back(std::make_unique<Network>(read().at(0).network)).get();
    }
    return *known;
  }

  const Network& network_in(const fs::path& path) {
    return network(path.string(), [&] { return read_networks({path.string()}); });
  }

  MeasuredRun memory_run(std::string_view model, const fs::path& description, int batch,
                         double memory_mib) {
    const Network& described = network_in(description);
    MeasuredRun run{.network = &described,
                    .setup = published_setup(described),
                    .name = fmt::format("{}, batch {}", excerpt(model), batch),
                    .group = excerpt(model),
                    .labels = {.memory_mib = memory_mib}};
    run.setup.batch_size = batch;
    return run;
  }

  [[nodiscard]] const fs::path* summary_like(const std::string& pattern) const {
    const auto found = std::ranges::find_if(
        summaries_, [&](const auto& file) { return matches_glob(pattern, file.first); });
    return found == summaries_.end() ? nullptr : &found->second;
  }

  void add_cnn(const NamedCells& cells) {
    const std::string_view model = cells.text("model");
    const int batch = cells.count("batch");
    // The table's `resnet` is the summaries' `resnet50`.
    const fs::path* summary = summary_like(fmt::format("{}_{}", model, batch));
    if (summary == nullptr) summary = summary_like(fmt::format("{}[0-9][0-9]_{}", model, batch));
    if (summary == nullptr) {
      throw Error(fmt::format("no summary describes {} at batch {}", excerpt(model), batch),
                  "Put it in the folder summaries, as MODEL_BATCH.model.");
    }
    tables_.real_cnns.push_back(
        memory_run(model, *summary, batch, cells.positive("max_gpu_memory_mib")));
  }

  /// The table's CNNs, which have no such summary, are all in cnn_memory.csv too.
  void add_transformer(const NamedCells& cells) {
    const std::string_view model = cells.text("");
    const int batch = cells.count("batch_size");
    const fs::path* summary = summary_like(fmt::format("{}*_bs{}_sl*", model, batch));
    if (model.empty() || summary == nullptr) return;
    MeasuredRun run = memory_run(model, *summary, batch, cells.positive("Actual GPU memory"));
    const std::string stem = summary->stem().string();
    if (const auto tokens = parse_digits(stem.substr(stem.rfind("_sl") + 3)))
      run.setup.sequence_length = static_cast<double>(*tokens);
    tables_.real_transformers.push_back(std::move(run));
  }

  void add_timm(const NamedCells& cells) {
    const std::string_view file = cells.text("filename");
    const auto trace = traces_.find(std::string(file.substr(0, file.rfind('_'))));
    if (trace == traces_.end()) return;
    const double memory_mib = cells.positive("max_gpu_memory_mib");
    // A run that held less than the table's own count of its tensors never got through a step.
    if (memory_mib < kDoubtfulTimmMib && memory_mib >= cells.positive("faketensor_peak_mib")) {
      tables_.timm.push_back(
          memory_run(trace->first, trace->second, cells.count("batch"), memory_mib));
    }
  }

  /// NeuSight times the passes alone, in FP32 with eager attention.
  void add_neusight(const NamedCells& cells) {
    const std::string model = excerpt(cells.text("model_name"));
    const fs::path config = fs::path(model + ".json").filename();
    const std::string_view option = cells.text("option");
    const std::string_view mode = cells.text("mode");
    if (mode != "train" && mode != "inf")
      throw Error(fmt::format("the mode '{}' is unknown", excerpt(mode)), "Write train or inf.");
    Setup setup{.gpu = measured_gpu(cells.text("device")),
                .mode = mode == "train" ? Mode::kTraining : Mode::kInference,
                .batch_size = cells.count("batch"),
                .sequence_length = cells.positive("seqlen"),
                .attention = AttentionKind::kEager,
                .optimizer = Optimizer::kNone,
                .loader_s = 0.0};
    apply_neusight_option(option, setup);
    check_setup(setup);
    tables_.neusight.push_back(
        {.network = &network_in(folder_ / "neusight/DLmodel_configs" / config),
         .setup = setup,
         .name = fmt::format("{}, batch {}, {}{}{}", model, cells.count("batch"), setup.gpu.name,
                             option.empty() ? "" : ", ", option),
         .group = model,
         .step_s = cells.positive("label_all_e2e_latency") / 1000});
  }

  const Network& mpt(std::string_view size, int tokens, double parameters) {
    const auto* const shape = std::ranges::find(kMptShapes, size, &MptShape::size);
    if (shape == kMptShapes.end())
      throw Error(fmt::format("there is no MPT of size '{}'", excerpt(size)), "Remove its rows.");
    const std::string config = fmt::format(
        R"({{"model_type": "mpt", "d_model": {}, "n_heads": {}, "n_layers": {}, "max_seq_len": {},
             "expansion_ratio": 4, "vocab_size": 50368, "no_bias": false, "learned_pos_emb": true,
             "attn_config": {{"alibi": false}}}})",
        shape->width, shape->heads, shape->layers, tokens);
    const Network& built =
        network(config, [&] { return parse_networks(config, fmt::format("mpt-{}", size)); });
    if (built.parameters() != parameters) {
      throw Error(
          fmt::format("MPT-{} has {} parameters, not {}", size, built.parameters(), parameters),
          "Remove the row.");
    }
    return built;
  }

  /// These runs use FSDP with FP32 shards in either `MP Mode`, flash attention and a fused loss.
  void add_mpt(const NamedCells& cells) {
    const std::string_view size = cells.text("Model");
    const int tokens = cells.count("SeqLen (T)");
    const int gpus = cells.count("# GPUs");
    const Hardware gpu = measured_gpu(cells.text("GPU"));
    const Setup setup{
        .gpu = gpu,
        .gpus = gpus,
        .nodes = std::max(1, gpus / 8),
        // The A100 nodes have 1,600 Gb/s. The H100 nodes' is not stated, and twice that is usual.
        .network_gb_per_s = gpu.fp8_tflops ? 400.0 : 200.0,
        .sharding = cells.text("Sharding Strategy") == "FULL_SHARD" ? Sharding::kFull
                                                                    : Sharding::kGradients,
        .batch_size = cells.count("MicroBatchSize"),
        .sequence_length = tokens,
        .accumulation = cells.count("GradAccum"),
        .precision = contains(cells.text("Precision"), "fp8") ? Precision::kFp8 : Precision::kBf16,
        .attention = AttentionKind::kFused,
        .optimizer = Optimizer::kFusedAdam,
        .checkpointing = cells.text("Activation Checkpointing") == "True",
        .fused_loss = true,
        .loader_s = 0.0};
    check_setup(setup);
    const double step_tokens =
        static_cast<double>(setup.batch_size) * setup.accumulation * gpus * tokens;
    tables_.llm_foundry.push_back(
        {.network = &mpt(size, tokens, cells.positive("NumParams")),
         .setup = setup,
         .name = fmt::format("mpt-{}, {} tokens, {} x {}", size, tokens, gpus, gpu.name),
         .group = fmt::format("mpt-{}", size),
         .step_s = step_tokens / cells.positive("Throughput (T/s)")});
  }

  fs::path folder_;
  std::map<std::string, fs::path> summaries_;
  std::map<std::string, fs::path> traces_;
  std::map<std::string, const Network*> networks_;
  MeasuredTables tables_;
};

}  // namespace
}  // namespace reading

MeasuredTables read_measured_tables(const std::filesystem::path& folder) {
  return reading::MeasuredFolder(folder).read();
}

}  // namespace gputally::predict
