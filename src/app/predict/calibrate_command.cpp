#include "app/predict/calibrate_command.hpp"

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "analysis/predict/circumstances.hpp"
#include "analysis/predict/prediction.hpp"
#include "app/predict/load_model.hpp"
#include "app/predict/setups.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "formats/fitted/calibrations_file.hpp"
#include "formats/fitted/stored_json.hpp"
#include "formats/network/read_networks.hpp"
#include "report/predict/learning_reports.hpp"

namespace gputally::predict {
namespace {

/// Makes calibrations that end together, as an array's do, take turns. A file system without locks
/// goes without.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder)
      : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

 private:
  int descriptor_;
};

Network calibrated_network(const CalibrateRequest& request) {
  if (request.network) return *request.network;
  std::vector<LabelledRun> runs = read_networks({request.network_path});
  if (runs.size() != 1) {
    throw Error(
        fmt::format("{} describes {}", request.network_path, counted(std::ssize(runs), "network")),
        "A run is of one network: give only its description.");
  }
  if (!runs.front().problem.empty()) {
    throw Error(fmt::format("{}: {}", request.network_path, runs.front().problem),
                "Give a description that `gputally predict` takes.");
  }
  return std::move(runs.front().network);
}

void check_is_one_run(const ObservedRun& observed, const Setup& setup) {
  constexpr const char* kNarrow =
      "Pick out the run with --job, --node, --devices, --since and --until.";
  if (observed.gpus == 0) {
    throw Error("no GPU in the samples did any work",
                "Check --job, --node, --devices, --since and --until against the samples.");
  }
  if (observed.owners > 1) throw Error("the samples are of several jobs", kNarrow);
  if (observed.gpus > setup.gpus) {
    throw Error(fmt::format("{} worked in the samples, but the run had {}",
                            counted(observed.gpus, "GPU"), setup.gpus),
                fmt::format("{} Or else give --gpus.", kNarrow));
  }
  // The catalogue leaves out what the driver reserves, which some monitors count as used.
  if (const Maybe<> peak_mib = observed.busy[Quantity::kMemory];
      peak_mib > 1.05 * setup.gpu.memory_mib) {
    throw Error(fmt::format("the samples reach {:.0f} MiB, which is more than {} has", *peak_mib,
                            setup.gpu.name),
                "Name the GPU that it ran on with --gpu.");
  }
}

std::vector<Notice> notices_on_gpu(const ObservedRun& observed, const Setup& setup,
                                   bool is_gpu_named) {
  const std::optional<Hardware> sampled = find_hardware(observed.gpu_model);
  const bool differs =
      sampled && sampled->name != setup.gpu.name && sampled->name != setup.gpu.card;
  if (is_gpu_named && !differs) return {};
  return {{.id = differs ? "gpu-differs" : "gpu-assumed",
           .level = Notice::Level::kWarning,
           .text = fmt::format("The samples name {}, and the run is stored as one on {}.",
                               differs ? sampled->name : "no GPU that is known", setup.gpu.name),
           .remedy = "If that is wrong, take it out of the file and give the right --gpu."}};
}

CalibrationRun calibration_run_of(const Network& network, const Setup& setup, const ReadRun& read,
                                  Maybe<> step_s, const FittedModel& model) {
  const Prediction prediction = predict(model, network, setup);
  CalibrationRun run{.name = network.name,
                     .network = fingerprint_of(network),
                     .gpu = setup.gpu.name,
                     .conditions = conditions_of(network, setup),
                     .batch_size = setup.batch_size,
                     .is_simulated = read.is_simulated,
                     .measured = read.observed.busy,
                     .wall_clock = read.observed.wall_clock,
                     .model = model.id,
                     .context_mib = prediction.estimate.memory.context_mib};
  run.measured[Quantity::kStepTime] = step_s;
  run.measured[Quantity::kEnergy] =
      step_s * read.observed.power_w * static_cast<double>(setup.gpus);
  for (const Quantity quantity : kQuantities) run.predicted[quantity] = prediction[quantity].value;
  if (std::ranges::count(run.measured.items, Maybe<>()) == std::ssize(kQuantities)) {
    throw Error("the samples hold neither memory nor SM activity, occupancy or DRAM activity",
                "Log DCGM's fields 252, 1002, 1003 and 1005, or use `gputally run --record`.");
  }
  return run;
}

/// It takes the place of an earlier run of just the same, and its GPU's corrections are judged
/// anew.
std::vector<Refit> add_calibration(Calibrations& all, const CalibrationRun& run) {
  const auto identity = [](const CalibrationRun& each) {
    return std::tie(each.network, each.gpu, each.conditions, each.batch_size, each.is_simulated);
  };
  std::erase_if(all.runs, [&](const auto& each) { return identity(each) == identity(run); });
  all.runs.push_back(run);
  std::erase_if(all.corrections, [&](const SiteCorrection& each) { return each.gpu == run.gpu; });
  std::vector<Refit> refits = refit_site(all.runs, run.gpu, run.model);
  for (const Refit& refit : refits) {
    if (refit.wins) all.corrections.push_back(refit.correction);
  }
  return refits;
}

Document store_calibration(const CalibrationRun& run, const std::string& path) {
  const std::string folder = std::filesystem::absolute(path).parent_path();
  create_folder(folder);
  const FolderLock lock(folder);
  Calibrations all;
  if (std::error_code ignored; std::filesystem::exists(path, ignored))
    all = parse_calibrations(read_stored(path), path);
  const std::vector<Refit> refits = add_calibration(all, run);
  write_file(path, calibrations_json(all));
  return calibration_report(run, refits, std::ssize(all.runs), path);
}

}  // namespace

Document calibrate_document(const CalibrateRequest& request) {
  const Asked asked(request.options);
  const Options& options = asked.options();
  const std::string path = calibrations_file(asked.calibrations_path());
  if (path == kNoCalibrations || path == "-")
    throw UsageError("the calibration needs a file", "Name one with --calibrations.");
  if (request.samples.paths.empty())
    throw UsageError("there are no samples of the run", "Name its recording, or DCGM's log.");
  if (request.step_s < 1e-6 || request.step_s > kDay)
    throw UsageError("no step takes that time", "Give --step-time in seconds, up to a day.");

  const Network network = calibrated_network(request);
  if (!options.has("batch-size") && !network.batch)
    throw UsageError("the run's batch size is not known", "Give it with --batch-size.");
  ReadRun read = read_run(request.samples, load_settings({.file = options.text("settings")}));
  OptionWords words = request.options;
  if (const auto sampled = find_hardware(read.observed.gpu_model))
    words.try_emplace("gpu", sampled->name);
  const Setup setup = setup_for(words, network);
  check_is_one_run(read.observed, setup);

  std::vector<Notice> notices = notices_on_gpu(read.observed, setup, words.contains("gpu"));
  const FittedModel model = load_model(asked.model_path(), std::string(kNoCalibrations), notices);
  Document document =
      store_calibration(calibration_run_of(network, setup, read, request.step_s, model), path);
  document.inputs = std::move(read.inputs);
  document.notices = std::move(read.notices);
  document.notices.insert(document.notices.end(), notices.begin(), notices.end());
  return document;
}

}  // namespace gputally::predict
