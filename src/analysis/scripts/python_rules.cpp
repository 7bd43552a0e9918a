#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "analysis/scripts/rules.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"

namespace gputally::scripts {
namespace {

using Call = Code::Call;

bool mentions(std::string_view text, WordList parts) { return contains_any(lower(text), parts); }

std::string_view name_of_range(const Call& range) {
  return range.argument("message", 0).value_or(range.argument("msg").value_or(""));
}

/// Those of NVTX, and the meter's windows, which become such.
std::vector<Call> nvtx_ranges(const Code& code) {
  std::vector<Call> ranges;
  if (!mentions(code.bare(), {"nvtx", "gputally"})) return ranges;
  for (const std::string_view name : {"annotate", "range", "range_push", "push_range",
                                      "start_range", "range_start", "RangePush", "window"}) {
    for (Call& call : code.calls_of(name)) {
      if (name != "range" || contains(call.name, "nvtx")) ranges.push_back(std::move(call));
    }
  }
  return ranges;
}

/// Whether a loop with this first line counts batches or steps in a variable that `name` shows.
bool numbers_each_turn(std::string_view loop, std::string_view name) {
  if (loop.starts_with("while ")) return mentions(name, {"step", "batch", "iter"});
  if (!loop.starts_with("for ") || !mentions(loop, {"enumerate(", "range(", "count("}))
    return false;
  const std::string_view targets = trim(loop.substr(4));
  const std::string_view counter(targets.begin(), std::ranges::find_if_not(targets, is_in_name));
  const bool is_of_few = mentions(counter, {"epoch"}) ||
                         mentions(loop, {"layer", "block", "stage", "modules", "children", "gpus",
                                         "devices", "device_count"});
  return !is_of_few && has_word(name, counter);
}

void check_range_names(const Code& code, const Marker& marker) {
  std::vector<Call> ranges = nvtx_ranges(code);
  std::ranges::move(code.calls_of("record_function"), std::back_inserter(ranges));
  for (const Call& range : ranges) {
    const std::string_view name = name_of_range(range);
    const std::size_t computed = name.find_first_of("{+%");
    const bool is_one_string = (name.starts_with('"') || name.starts_with('\'')) &&
                               name.find(name.front(), 1) == name.size() - 1;
    if (computed == std::string_view::npos || is_one_string) continue;
    const bool numbers_parts = mentions(name, {"gpu", "rank", "stream", "layer"}) &&
                               !mentions(name, {"step", "batch", "iter"});
    if (numbers_parts) continue;
    const auto is_numbered = [&](auto loop) {
      return numbers_each_turn(loop, name.substr(computed));
    };
    if (std::ranges::none_of(code.blocks_around(range.offset), is_numbered)) continue;
    marker.mark("unique-range-names", code.line_at(range.offset),
                "This range has a new name on each turn of the loop, so no summary can group them.",
                "Give it one name, such as \"step\".");
  }
}

std::optional<std::size_t> first_loop_over_loader(const Code& code) {
  for (const std::size_t at : code.uses_of("for")) {
    const std::string_view rest = code.bare().substr(at, 200);
    if (mentions(rest.substr(0, rest.find('\n')), {"loader"})) return at;
  }
  return std::nullopt;
}

void check_loading_range(const Code& code, const Marker& marker) {
  const auto loop = first_loop_over_loader(code);
  const auto names_loading = [](const Call& range) {
    return mentions(name_of_range(range), {"load", "data", "fetch", "next", "input"});
  };
  // A batch that is taken by hand is taken for the sake of a range.
  if (!loop || !code.calls_of("next").empty() || has_word(code.bare(), "emit_nvtx") ||
      std::ranges::any_of(nvtx_ranges(code), names_loading))
    return;
  marker.mark("no-loading-range", code.line_at(*loop),
              "No range covers the wait for a batch, so the profile cannot show that the GPU idles "
              "for data.",
              "Take each batch with next(batches), inside a range called \"data loading\".");
}

void check_pinning(const Code& code, const Marker& marker) {
  if (!mentions(code.text(), {"cuda"}) || !code.calls_of("pin_memory").empty()) return;
  // Pinning what is on the GPU already is an error.
  const auto is_on_gpu = [](std::string_view tensor) {
    return mentions(tensor, {"cuda", "device"});
  };
  for (const Call& data : code.calls_of("TensorDataset")) {
    if (std::ranges::any_of(data.arguments, is_on_gpu)) return;
  }
  for (const Call& loader : code.calls_of("DataLoader")) {
    if (loader.has_hidden_arguments() || loader.argument("pin_memory").value_or("False") != "False")
      continue;
    marker.mark(
        "no-pinned-memory", code.line_at(loader.offset),
        "This loader's batches are pageable, so each copy to the GPU is slower and holds up "
        "the host.",
        "Give it pin_memory=True, and copy with non_blocking=True.");
  }
}

void check_torch_window(const Code& code, const Marker& marker) {
  // A learning rate's scheduler is no schedule.
  if (has_word(code.bare(), "schedule") || has_word(code.bare(), "break") ||
      has_word(code.bare(), "islice"))
    return;
  for (const std::size_t at : code.uses_of("for")) {
    const std::string_view rest = code.bare().substr(at, 200);
    const auto is_profile = [](std::string_view head) {
      return head.starts_with("with ") && has_word(head, "profile") && !contains(head, "**");
    };
    if (!mentions(rest.substr(0, rest.find('\n')), {"epoch", "loader"})) continue;
    const auto blocks = code.blocks_around(at);
    const auto profile = std::ranges::find_if(blocks, is_profile);
    if (profile == blocks.end()) continue;
    marker.mark("no-capture-window", code.line_at(profile->data() - code.text().data()),
                "torch.profiler has no schedule here, so it keeps whole epochs in memory.",
                "Give it schedule=torch.profiler.schedule(wait=5, warmup=1, active=5, repeat=1), "
                "and call its step().");
    return;
  }
}

bool is_literal(std::string_view value) {
  return parse_digits(value) || (value.size() > 1 && contains("\"'", value.substr(0, 1)) &&
                                 value.find(value.front(), 1) == value.size() - 1);
}

/// A literal, or a name that is only ever given one.
bool is_hard_coded(const Code& code, std::string_view value) {
  if (is_literal(value)) return true;
  if (value.empty() || !std::ranges::all_of(value, is_in_name)) return false;
  bool is_assigned = false;
  for (const std::size_t at : code.uses_of(value)) {
    const std::string_view before = code.bare().substr(0, at);
    const std::string_view line_start = trim(before.substr(before.rfind('\n') + 1));
    if (line_start.starts_with("def ")) return false;
    std::string_view rest = code.text().substr(at + value.size());
    rest = trim(take_until(rest, '\n'));
    if (!line_start.empty() || !rest.starts_with('=') || rest.ends_with(',') ||
        trim(rest.substr(1)).starts_with(value))
      continue;
    if (!is_literal(trim(rest.substr(1)))) return false;
    is_assigned = true;
  }
  return is_assigned;
}

struct Setting {
  const char* noun;
  std::string_view keyword;
  std::optional<std::size_t> place;
  std::vector<std::string_view> functions;
  /// Whether this word of a command line, after that one, gives it.
  bool (*is_given_by)(std::string_view word, std::string_view previous);
};

bool gives_batch_size(std::string_view word, std::string_view /*previous*/) {
  return word == "-b" || word == "--bs" ||
         (word.starts_with('-') && contains(folded(word), "batchsize") &&
          !mentions(word, {"test", "val"}));
}

bool gives_workers(std::string_view word, std::string_view /*previous*/) {
  return word == "-j" || (word.starts_with('-') && mentions(word, {"workers"}));
}

bool gives_data(std::string_view word, std::string_view previous) {
  if (word.starts_with('-')) {
    const std::string name = folded(take_until(word, '='));
    return name == "data" || name == "root" ||
           (mentions(name, {"data", "root"}) && mentions(name, {"dir", "path", "root", "folder"}) &&
            !mentions(name, {"out", "log", "save", "default"}));
  }
  // Any other path may be for the results, and one with a suffix is a file of settings.
  return !previous.starts_with('-') && !contains(base_name(word), ".") &&
         mentions(word, {"data", "image", "cifar", "mnist", "/train"});
}

/// A loader for validation may well have its own, so this asks whether any takes the one given.
void check_setting(const Code& code, const Setting& setting, const Invocation& invocation,
                   const Marker& marker) {
  std::string_view previous;
  const auto given = std::ranges::find_if(invocation.arguments, [&](const std::string& word) {
    return setting.is_given_by(word, std::exchange(previous, word));
  });
  if (given == invocation.arguments.end()) return;
  std::vector<Call> calls;
  for (const std::string_view name : setting.functions)
    std::ranges::move(code.calls_of(name), std::back_inserter(calls));
  const auto is_deaf = [&](const Call& call) {
    const auto value = call.argument(setting.keyword, setting.place);
    return value ? is_hard_coded(code, *value)
                 : !call.has_hidden_arguments() && !call.argument("batch_sampler");
  };
  if (calls.empty() || !std::ranges::all_of(calls, is_deaf)) return;
  marker.mark(
      "ignored-argument", code.line_at(calls.front().offset),
      fmt::format("{} passes {}, but the {} is fixed here, so the profile is not of the run "
                  "that was asked for.",
                  invocation.place, excerpt(*given), setting.noun),
      fmt::format("Read the argument, and give it as {}=.", setting.keyword));
}

}  // namespace

void check_python(const Code& code, const Marker& marker) {
  check_range_names(code, marker);
  check_pinning(code, marker);
  check_torch_window(code, marker);
  if (contains(code.bare(), "nvtx") && !nvtx_ranges(code).empty())
    check_loading_range(code, marker);
}

void check_invocation(const Code& code, const Invocation& invocation, const Marker& marker) {
  const std::array settings{Setting{.noun = "batch size",
                                    .keyword = "batch_size",
                                    .place = 1,
                                    .functions = {"DataLoader"},
                                    .is_given_by = gives_batch_size},
                            Setting{.noun = "number of workers",
                                    .keyword = "num_workers",
                                    .functions = {"DataLoader"},
                                    .is_given_by = gives_workers},
                            Setting{.noun = "data's path",
                                    .keyword = "root",
                                    .place = 0,
                                    .functions = {"ImageFolder", "DatasetFolder", "ImageNet",
                                                  "CIFAR10", "CIFAR100", "MNIST", "FashionMNIST"},
                                    .is_given_by = gives_data}};
  for (const Setting& setting : settings) check_setting(code, setting, invocation, marker);
  if (invocation.needs_ranges) check_loading_range(code, marker);
}

}  // namespace gputally::scripts
