#include "settings/predict_tables.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>

#include "base/units.hpp"
#include "settings/toml_entry.hpp"
#include "settings/toml_file.hpp"

namespace gputally {
namespace {

using predict::Hardware;
using predict::Offer;
using settings_toml::Entry;
using settings_toml::into;

/// What a `[[gpu]]` says of the card itself.
struct DataSheet {
  std::optional<Hardware> like;
  Maybe<> memory_mib;
  Maybe<> bandwidth_gb_per_s;
  Maybe<> sms;
  Maybe<> fp32_tflops;
  Maybe<> tf32_tflops;
  Maybe<> fp16_tflops;
  Maybe<> bf16_tflops;
  Maybe<> fp8_tflops;
  Maybe<> link_gb_per_s;
  Maybe<> power_w;
  bool has_figures = false;

  Entry::Reader figure(Maybe<>& value, double scale = 1) {
    return [this, &value, scale](const Entry& entry) {
      if (entry.number() < 0.001) entry.fail("is zero", "Leave out what the card lacks.");
      value = entry.number() * scale;
      has_figures = true;
    };
  }
};

Hardware built_in_gpu(const Entry& entry, const std::string& name) {
  if (const auto gpu = predict::find_hardware(name)) return *gpu;
  entry.fail(fmt::format("names '{}', which is not a built-in GPU", excerpt(name)),
             "`gputally predict --list-gpus` lists them. Describe another with like and the "
             "figures that differ.");
}

Hardware own_gpu(const Entry& entry, const std::string& name, const DataSheet& sheet) {
  // Under a built-in name, it would pass for the card that was measured.
  if (std::ranges::count(predict::hardware_catalogue(), lower(name), &Hardware::name) > 0) {
    entry.fail(fmt::format("changes the built-in {}", name),
               fmt::format("Give it a name of its own, and like = \"{}\".", name));
  }
  if (!sheet.like && !(sheet.memory_mib && sheet.bandwidth_gb_per_s && sheet.sms &&
                       sheet.fp32_tflops && sheet.power_w)) {
    entry.fail("does not describe the whole card",
               "Give it memory_gib, bandwidth_gb_per_s, sms, fp32_tflops and power_w, or like.");
  }
  constexpr double kPcieGbPerS = 25;
  Hardware gpu = sheet.like.value_or(Hardware{.link_gb_per_s = kPcieGbPerS});
  gpu.name = name;
  gpu.memory_mib = sheet.memory_mib.value_or(gpu.memory_mib);
  gpu.bandwidth_gb_per_s = sheet.bandwidth_gb_per_s.value_or(gpu.bandwidth_gb_per_s);
  gpu.sms = static_cast<int>(std::ceil(sheet.sms.value_or(gpu.sms)));
  gpu.fp32_tflops = sheet.fp32_tflops.value_or(gpu.fp32_tflops);
  gpu.tf32_tflops = sheet.tf32_tflops.or_else(gpu.tf32_tflops);
  gpu.fp16_tflops = sheet.fp16_tflops.or_else(gpu.fp16_tflops);
  gpu.bf16_tflops = sheet.bf16_tflops.or_else(gpu.bf16_tflops);
  gpu.fp8_tflops = sheet.fp8_tflops.or_else(gpu.fp8_tflops);
  gpu.link_gb_per_s = sheet.link_gb_per_s.value_or(gpu.link_gb_per_s);
  gpu.power_w = sheet.power_w.value_or(gpu.power_w);
  return gpu;
}

Offer read_offer(const Entry& entry) {
  Offer offer{.is_listed = true};
  std::string name;
  std::optional<std::string> slurm_name;
  DataSheet sheet;
  entry.read({{"name", into(name)},
              {"slurm_name", [&](const Entry& type) { slurm_name = type.text(); }},
              {"partition", into(offer.partition)},
              {"constraint", into(offer.constraint)},
              {"gpus_per_node", into(offer.gpus_per_node)},
              {"like", [&](const Entry& like) { sheet.like = built_in_gpu(like, like.text()); }},
              {"memory_gib", sheet.figure(sheet.memory_mib, kMibInGib)},
              {"bandwidth_gb_per_s", sheet.figure(sheet.bandwidth_gb_per_s)},
              {"sms", sheet.figure(sheet.sms)},
              {"fp32_tflops", sheet.figure(sheet.fp32_tflops)},
              {"tf32_tflops", sheet.figure(sheet.tf32_tflops)},
              {"fp16_tflops", sheet.figure(sheet.fp16_tflops)},
              {"bf16_tflops", sheet.figure(sheet.bf16_tflops)},
              {"fp8_tflops", sheet.figure(sheet.fp8_tflops)},
              {"link_gb_per_s", sheet.figure(sheet.link_gb_per_s)},
              {"power_w", sheet.figure(sheet.power_w)}});
  if (name.empty()) entry.fail("has no name", "Add a line such as name = \"a100-80gb\".");
  const bool is_own = sheet.like || sheet.has_figures;
  offer.gpu = is_own ? own_gpu(entry, name, sheet) : built_in_gpu(entry, name);
  // Neither a driver's name nor ours for a slice is one that Slurm would know.
  const bool is_a_type = name.find_first_of(" :") == std::string::npos;
  offer.slurm_name =
      slurm_name.value_or(is_a_type ? name : predict::unlisted_offer(offer.gpu).slurm_name);
  return offer;
}

/// Its files are looked for beside the settings.
void read_predict_table(const Entry& entry, const std::string& settings_path,
                        predict::PredictSettings& settings) {
  const auto into_path = [&](std::string& path) -> Entry::Reader {
    return [&](const Entry& file) {
      path = std::filesystem::path(settings_path).parent_path() / file.text();
    };
  };
  entry.read({{"gpu", into(settings.gpu)},
              {"model", into_path(settings.model_path)},
              {"calibrations", into_path(settings.calibrations_path)},
              {"context_mib", into(settings.context_mib)}});
}

void read_gpu_tables(const Entry& entry, predict::PredictSettings& settings) {
  for (const Entry& table : entry.elements()) {
    const Offer offer = read_offer(table);
    std::erase_if(settings.offers,
                  [&](const Offer& earlier) { return earlier.gpu.name == offer.gpu.name; });
    settings.offers.push_back(offer);
  }
}

}  // namespace

predict::PredictSettings read_predict_tables(const std::vector<std::string>& files) {
  predict::PredictSettings settings;
  for (const std::string& path : files) {
    const toml::table document = settings_toml::parse_file(path, "The settings are in TOML.");
    for (const Entry& entry : Entry("", document).members()) {
      if (entry.key() == "predict") read_predict_table(entry, path, settings);
      if (entry.key() == "gpu") read_gpu_tables(entry, settings);
    }
  }
  return settings;
}

}  // namespace gputally
