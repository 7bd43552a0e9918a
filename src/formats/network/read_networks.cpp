#include "formats/network/read_networks.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/io/decompress.hpp"
#include "formats/io/files.hpp"
#include "formats/io/recode.hpp"
#include "formats/network/formats.hpp"
#include "formats/network/limits.hpp"

namespace gputally::predict {
namespace reading {
namespace {

template <typename Content>
struct DescriptionFormat {
  bool (*matches)(Content);
  Network (*read)(Content);
};

constexpr auto kJsonDescriptions = std::to_array<DescriptionFormat<JsonValue>>({
    {.matches = is_trace, .read = read_trace},
    {.matches = is_config, .read = read_config},
});

constexpr auto kTextDescriptions = std::to_array<DescriptionFormat<std::string_view>>({
    {.matches = is_torchsummary, .read = read_torchsummary},
    {.matches = is_torchinfo, .read = read_torchinfo},
    {.matches = is_module_tree, .read = read_module_tree},
});

constexpr const char* kDescriptionKinds =
    "Give a Hugging Face config.json, the text of torchinfo or torchsummary, an ONNX file, or a "
    "table of runs.";

/// Weights hold no shapes of activations, and loading a pickle would run its code.
void refuse_weights(std::string_view head) {
  const bool is_pickle = head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
  const bool is_safetensors = head.size() > 9 && head[7] == '\0' && head.substr(8, 2) == "{\"";
  if (!is_pickle && !is_safetensors && !head.starts_with("PK\x03\x04") &&
      !head.starts_with("GGUF") && !head.starts_with("\x89HDF"))
    return;
  throw WrongKindOfInput(
      "this is a checkpoint, a pickle or an archive, and gputally loads none of them",
      "Give the model's config.json, or call gputally.predict(model, inputs) in the Python that "
      "builds it.");
}

std::string_view whole_description(Input& input) {
  for (std::size_t mib = 1; mib <= kMostDescriptionMiB; mib *= 2) {
    const std::string_view text = input.peek(mib * limits::kMiB);
    if (text.size() < mib * limits::kMiB) return text;
  }
  throw WrongKindOfInput(fmt::format("it is over {} MiB", kMostDescriptionMiB), kDescriptionKinds);
}

Network read_json_description(std::string_view text) {
  JsonParser parser;
  const auto json = parser.parse(text);
  if (!json) throw WrongKindOfInput("it is not valid JSON", "Check that it is whole.");
  for (const auto& format : kJsonDescriptions) {
    if (format.matches(*json)) return format.read(*json);
  }
  throw WrongKindOfInput("this JSON describes no network", kDescriptionKinds);
}

std::vector<LabelledRun> only(Network network) { return {{.network = std::move(network)}}; }

std::vector<LabelledRun> read_any_description(Input input) {
  refuse_weights(input.peek(16));
  input = decompressed(std::move(input));
  refuse_weights(input.peek(16));
  if (is_onnx(input.peek(16))) return only(read_onnx(input));
  input = recoded(std::move(input));
  const std::string_view head = trim(input.peek(kHeadBytes));
  if (head.empty()) throw WrongKindOfInput("it is empty", kDescriptionKinds);
  if (head.starts_with('{')) return only(read_json_description(whole_description(input)));
  for (const auto& format : kTextDescriptions) {
    if (format.matches(head)) return only(format.read(whole_description(input)));
  }
  if (is_run_table(head)) return read_run_table(input);
  throw WrongKindOfInput("it describes no network in a format that gputally knows",
                         kDescriptionKinds);
}

/// The file's name, with its folder's where every model's file has the same.
std::string network_name(const std::filesystem::path& path) {
  if (path == "-") return "standard input";
  const bool is_usual = path.filename() == "config.json" || path.filename() == "model.onnx";
  return to_clean_utf8(
      (is_usual ? path.parent_path().filename() / path.filename() : path.filename()).string());
}

std::vector<LabelledRun> named(std::vector<LabelledRun> runs, const std::string& path) {
  for (LabelledRun& run : runs) {
    run.path = path;
    if (!run.network.name.empty()) continue;
    run.network.name = network_name(path) + (run.line > 0 ? fmt::format(":{}", run.line) : "");
  }
  return runs;
}

/// A model's folder holds one network, however many exports and checkpoints lie in it.
std::string description_at(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path config = path / "config.json";
  if (!std::filesystem::exists(config, ignored)) return path.string();
  const bool is_of_a_model =
      std::ranges::any_of(std::filesystem::directory_iterator(path, ignored), [](const auto& file) {
        const std::string name = file.path().filename().string();
        return name.starts_with("tokenizer") || name.ends_with(".safetensors") ||
               name.ends_with(".bin") || name == "model.onnx" || name == "README.md";
      });
  return (is_of_a_model ? config : path).string();
}

}  // namespace
}  // namespace reading

std::vector<LabelledRun> read_networks(const std::vector<std::string>& paths) {
  std::vector<LabelledRun> runs;
  Progress progress(0);
  // One at a time, since a file that is named twice is two jobs.
  for (const std::string& path : paths) {
    const std::size_t runs_before = runs.size();
    for (const InputFile& file : list_files({reading::description_at(path)})) {
      try {
        std::ranges::move(
            reading::named(reading::read_any_description(open_bytes(file, progress)), file.path),
            std::back_inserter(runs));
      } catch (const WrongKindOfInput& error) {
        if (!file.is_from_folder) throw error.in_file(excerpt(file.path, 200));
      } catch (const InputError& error) {
        throw error.in_file(excerpt(file.path, 200));
      }
    }
    if (runs.size() == runs_before) {
      throw Error(fmt::format("{}: nothing in it describes a network", excerpt(path, 200)),
                  reading::kDescriptionKinds);
    }
  }
  return runs;
}

std::vector<LabelledRun> parse_networks(std::string_view bytes, const std::string& name) {
  try {
    return reading::named(reading::read_any_description(input_of(bytes)), name);
  } catch (const InputError& error) {
    throw error.in_file(excerpt(name, 200));
  }
}

}  // namespace gputally::predict
