#include <algorithm>
#include <utility>

#include "report/predict/predict_report.hpp"

namespace gputally::predict {
namespace {

std::vector<Value> gpu_row(const Offer& offer) {
  const Hardware& gpu = offer.gpu;
  const auto if_listed = [&](const std::string& text) {
    return offer.is_listed ? Value::unless_empty(text) : Value();
  };
  return {gpu.name,
          offer.is_listed,
          gpu.memory_mib,
          gpu.bandwidth_gb_per_s,
          gpu.sms,
          gpu.fp32_tflops,
          gpu.tf32_tflops,
          gpu.fp16_tflops,
          gpu.bf16_tflops,
          gpu.fp8_tflops,
          gpu.link_gb_per_s,
          gpu.power_w,
          if_listed(offer.slurm_name),
          if_listed(offer.partition)};
}

}  // namespace

Document gpus_report(std::span<const Offer> listed) {
  Table table{.key = "gpus",
              .title = "GPUs and slices",
              .note = "Memory is what processes can use. TFLOPS are dense peaks.",
              .columns = {{"name", "Name"},
                          {"at_site", "At the site"},
                          {"memory_mib", "Memory", Unit::kMebibytes},
                          {"bandwidth_gb_per_s", "Memory GB/s", Unit::kNumber},
                          {"sms", "SMs", Unit::kCount},
                          {"fp32_tflops", "FP32 TFLOPS", Unit::kNumber},
                          {"tf32_tflops", "TF32 TFLOPS", Unit::kNumber},
                          {"fp16_tflops", "FP16 TFLOPS", Unit::kNumber},
                          {"bf16_tflops", "BF16 TFLOPS", Unit::kNumber},
                          {"fp8_tflops", "FP8 TFLOPS", Unit::kNumber},
                          {"link_gb_per_s", "Link GB/s", Unit::kNumber},
                          {"power_w", "Power", Unit::kWatts},
                          {"slurm_name", "Slurm's name"},
                          {"partition", "Partition"}},
              .prominence = Prominence::kSummary,
              .summary_columns = {"name", "memory_mib", "bandwidth_gb_per_s", "sms", "fp32_tflops",
                                  "fp16_tflops", "power_w"},
              .is_shown_whole = true};
  if (!listed.empty()) table.summary_columns.emplace_back("at_site");
  for (const Offer& offer : listed) table.rows.push_back(gpu_row(offer));
  for (const Hardware& gpu : hardware_catalogue()) {
    const auto is_it = [&](const Offer& offer) { return offer.gpu.name == gpu.name; };
    if (std::ranges::none_of(listed, is_it)) table.rows.push_back(gpu_row(unlisted_offer(gpu)));
  }
  return {.title = "GPUs for predictions",
          .answer = {"--gpu takes these names, and a driver's, such as \"NVIDIA H100 PCIe\". A "
                     "[[gpu]] table in gputally.toml adds another."},
          .sections = {{.key = "gpus", .title = "GPUs", .tables = {std::move(table)}}},
          .hint = ""};
}

}  // namespace gputally::predict
