#include <array>

#include "app/predict/options.hpp"

namespace gputally::predict {

std::span<const OptionHelp> predict_options() {
  // NOLINTBEGIN(modernize-use-designated-initializers): a table
  static constexpr auto kOptions = std::to_array<OptionHelp>({
      {"gpu", "NAME", "Hardware",
       "Such as h100, l40s or a100-80gb:3g.40gb; by default the settings', or a100-40gb"},
      {"gpus", "N", "Hardware", "How many, on all nodes together"},
      {"nodes", "N", "Hardware", "By default the fewest, with up to 8 GPUs in each"},
      {"network-gb-per-s", "X", "Hardware", "Gigabytes a second out of a node; by default 100"},
      {"tensor-parallel", "N", "Hardware", "The GPUs that divide each layer"},
      {"pipeline-parallel", "N", "Hardware", "The stages that divide the layers"},
      {"settings", "FILE", "Hardware", "A gputally.toml to use in place of your own"},

      {"batch-size", "N", "Job",
       "Samples on each GPU in one pass, or a list with one for each network; by default the "
       "description's own, or else 32 (8 sequences; 1 for inference)"},
      {"sequence-length", "N", "Job", "Tokens in a sample or a prompt; by default the network's"},
      {"precision", "KIND", "Job",
       "fp32, tf32, fp16 or bf16 (both mixed in training), pure-bf16 or fp8; by default the "
       "description's, or fp32"},
      {"quantisation", "KIND", "Job", "Of frozen weights: int8, int4 or none"},
      {"attention", "KIND", "Job",
       "eager, or fused as FlashAttention and SDPA are; by default as traced, or else fused"},
      {"compile", "", "Job", "Elementwise operators are fused, as by torch.compile"},
      {"loader-time", "S", "Job",
       "The seconds between batches from the loader's workers; by default the data is in memory"},
      {"inference", "", "Job", "Predict inference, with its KV cache, in place of training"},
      {"new-tokens", "N", "Job", "In inference, the tokens to generate after the prompt"},

      {"accumulation", "N", "Training", "Passes in a step, which are a pipeline's microbatches"},
      {"optimizer", "KIND", "Training",
       "adam (the default, and AdamW), fused-adam, 8bit-adam, adafactor, lion, sgd-momentum, sgd "
       "or none"},
      {"checkpointing", "", "Training", "Compute each block's activations again going backward"},
      {"fused-loss", "", "Training", "The loss makes no copies of the logits"},
      {"sharding", "KIND", "Training", "none (DDP), zero1, zero2 or zero3 (FSDP)"},
      {"lora-rank", "N", "Training",
       "Train only adapters on the linear layers; with --quantisation int4, QLoRA"},

      {"steps", "N", "Whole run", "Its steps, from which --time follows"},
      {"samples", "N", "Whole run", "Or its samples, such as 1.2M"},
      {"tokens", "N", "Whole run", "Or its tokens, such as 20B"},
      {"epochs", "N", "Whole run", "How often it goes through them"},

      {"sweep", "", "Sweep", "Show batch sizes on several GPUs, which --html always draws"},
      {"sweep-gpus", "LIST", "Sweep", "By default the settings', or a few common ones"},
      {"sweep-batch-sizes", "LIST", "Sweep", "By default powers of two, as far as they fit"},

      {"model", "FILE", "Method", "From `predict fit`, in place of the shipped one"},
      {"calibrations", "FILE", "Method", "From `predict calibrate`, or none; by default your own"},
      {"smact-edges", "A,B", "Method", "Where medium and high begin; by default 0.2,0.7"},
      {"smocc-edges", "A,B", "Method", "By default 0.1,0.3"},
      {"drama-edges", "A,B", "Method", "By default 0.2,0.4"},
  });
  // NOLINTEND(modernize-use-designated-initializers)
  return kOptions;
}

}  // namespace gputally::predict
