#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "formats/network/config/families.hpp"
#include "formats/network/summary/chain.hpp"

namespace gputally::predict::reading {
namespace {

double positions_of(const Axes& axes) { return elements_of(axes) / axes.front(); }

/// The convolution of `input_channels` with this many parameters for each output channel, if any.
std::optional<Convolution> fit_window(const SummaryRow& row, double each, double input_channels,
                                      double groups) {
  if (!is_whole_size(groups) || !is_whole_size(input_channels / groups) ||
      !is_whole_size(row.output.front() / groups))
    return std::nullopt;
  const auto rank = static_cast<double>(row.output.size() - 1);
  for (const bool has_bias : {false, true}) {
    const double kernel = (each - (has_bias ? 1 : 0)) * groups / input_channels;
    const double side = std::round(std::pow(kernel, 1 / std::max(rank, 1.0)));
    // Inception's are 1 x 3 and 1 x 7.
    const bool is_usual = (std::pow(side, rank) == kernel && side <= 32 &&
                           (groups == 1 || side <= 4 || std::fmod(side, 2) == 1)) ||
                          kernel == 3 || kernel == 7;
    if (is_whole_size(kernel) && (row.kernel > 0 ? kernel == row.kernel : is_usual)) {
      return Convolution{.positions = per_sample(positions_of(row.output)),
                         .input_channels = input_channels,
                         .output_channels = row.output.front(),
                         .kernel = kernel,
                         .groups = groups,
                         .has_bias = has_bias};
    }
  }
  return std::nullopt;
}

/// For an input that no row shows: the image, or a concatenation of at least `least_channels`.
Convolution guess_window(const SummaryRow& row, double each, double least_channels) {
  if (!row.input.empty()) {
    if (const auto fit = fit_window(row, each, row.input.front(), 1)) return *fit;
  }
  for (const double channels : {3, 1}) {
    const auto fit = least_channels == 0 ? fit_window(row, each, channels, 1) : std::nullopt;
    if (fit) return *fit;
  }
  const double window = row.kernel > 0 ? row.kernel : std::pow(3, row.output.size() - 1);
  for (const double channels :
       {each / window, (each - 1) / window, std::fmod(each, 2) == 0 ? each : each - 1}) {
    const auto fit = channels >= least_channels ? fit_window(row, each, channels, 1) : std::nullopt;
    if (fit) return *fit;
  }
  return {.positions = per_sample(positions_of(row.output)),
          .input_channels = each,
          .output_channels = row.output.front(),
          .has_bias = false};
}

bool is_token_linear(const SummaryRow& row) {
  return (row.spelling == "Conv1D" || row.is({"linear"})) && row.output.size() == 2;
}

/// Up to four linear layers with no activation or norm between, and what the rows among them show
/// of attention's scores.
struct LinearRun {
  std::vector<const SummaryRow*> linears;
  Attention shape;
};

LinearRun linear_run(std::span<const SummaryRow> rows) {
  LinearRun run;
  for (const SummaryRow& row : rows.first(std::min<std::size_t>(rows.size(), 16))) {
    if (run.linears.size() == 4 || activation_named(row.type) ||
        (row.is({"norm"}) && row.output.size() == 2))
      break;
    if (is_token_linear(row)) {
      run.linears.push_back(&row);
    } else if (row.output.size() == 3 && row.output[1] == rows.front().output[0]) {
      run.shape.heads = std::max(run.shape.heads, row.output[0]);
      run.shape.has_dropout = run.shape.has_dropout || row.is({"dropout"});
    }
  }
  return run;
}

}  // namespace

bool Chain::add_convolution(const SummaryRow& row, double parameters, bool must_fit) {
  const double each = parameters / row.output.front();
  std::optional<Convolution> fit;
  const auto fits = [&](const Axes& axes, double groups) {
    const bool is_near = axes.size() == row.output.size() &&
                         (row.input.empty() ? positions_of(axes) <= 6 * positions_of(row.output) ||
                                                  &axes == &latest().axes
                                            : axes == row.input);
    fit = is_near ? fit_window(row, each, axes.front(), groups) : std::nullopt;
    return fit.has_value();
  };
  const auto fits_in_groups = [&](const Axes& axes) {
    // The groups that make it 3 x 3, with or without a bias.
    const double window = row.kernel > 0 ? row.kernel : 9;
    return fits(axes, window * axes.front() / each) ||
           fits(axes, window * axes.front() / (each - 1));
  };
  std::optional<Value> source = latest();
  if (!fits(latest().axes, 1) && !fits(latest().axes, latest().axes.front()) &&
      !fits_in_groups(latest().axes)) {
    source = find_recent([&](const Axes& axes) { return fits(axes, 1); });
    has_shortcut_ = has_shortcut_ || (source && latest().axes == row.output);
  }
  if (!source) {
    if (must_fit) return false;
    const bool is_first = values_.size() == 1;
    fit = guess_window(row, each, is_first ? 0 : latest().axes.front());
    Axes axes = latest().axes;
    axes.front() = fit->input_channels;
    source = is_first ? latest() : Value{.tensor = reshaped(axes), .axes = axes};
  }
  if (row.is({"transpose"}) && source->axes.size() == row.output.size())
    fit->density = positions_of(source->axes) / positions_of(row.output);
  push(builder_.convolution(source->tensor, *fit), row.output);
  return true;
}

Chain::LinearFit Chain::fit_linear(const SummaryRow& row) const {
  const double each = std::max(1.0, row.parameters / row.output.back());
  if (!row.input.empty()) return {.inputs = row.input.back(), .has_bias = each > row.input.back()};
  std::optional<LinearFit> fit;
  const auto source = find_recent([&](const Axes& axes) {
    for (const double inputs : {axes.back(), elements_of(axes), axes.front()}) {
      if (!fit && (inputs == each || inputs == each - 1))
        fit = {.inputs = inputs, .has_bias = inputs < each};
    }
    return fit.has_value();
  });
  if (source) return *fit;
  // Widths are nearly always even.
  const bool has_bias = each > 1 && std::fmod(each, 2) == 1;
  return {.inputs = has_bias ? each - 1 : each, .has_bias = has_bias};
}

void Chain::add_linear(const SummaryRow& row, Role role) {
  const LinearFit fit = fit_linear(row);
  Axes axes = row.output;
  axes.back() = fit.inputs;
  const Value before = latest();
  const auto source = elements_of(before.axes) == elements_of(axes) && role == Role::kOther
                          ? std::nullopt
                          : find_recent([&](const Axes& earlier) { return earlier == axes; });
  const bool is_second_half = source && before.axes == row.output && role == Role::kOther;
  if (role == Role::kOther && has_attention_) role = Role::kFeedForward;

  // A table counts tied weights twice, so only the model's class can tell.
  const ModelFamily* family = family_named(model_type_of_class(summary_.model));
  const bool is_tied = fit.inputs * row.output.back() == word_weights_ && family != nullptr &&
                       !contains(family->defaults, "tie_word_embeddings=0");
  builder_.set_tied(is_tied || row.is_reused);
  Tensor y = builder_.linear(
      source ? source->tensor : reshaped(axes),
      {.inputs = fit.inputs, .outputs = row.output.back(), .has_bias = fit.has_bias, .role = role});
  builder_.set_tied(row.is_reused);
  if (is_tied && fit.has_bias) builder_.last().parameters = row.output.back();
  if (is_second_half) y = builder_.multiply(before.tensor, y);
  push(y, row.output);
}

void Chain::add_embedding(const SummaryRow& row) {
  const double width = row.output.back();
  // An encoder-decoder lists its one table of words on both sides.
  const ModelFamily* family = family_named(model_type_of_class(summary_.model));
  builder_.set_tied(row.is_reused || (row.parameters == word_weights_ && family != nullptr &&
                                      family->layout == Layout::kEncoderDecoder));
  const Tensor y =
      builder_.embedding(count_of(row.output) * (1 / width), width, row.parameters / width);
  builder_.set_tied(row.is_reused);
  if (word_weights_ == 0) word_weights_ = row.parameters;
  push(latest().axes == row.output ? builder_.add(latest().tensor, y) : y, row.output);
}

void Chain::add_recurrent(const SummaryRow& row) {
  double gates = row.type == "gru" ? 3 : 1;
  if (row.type == "lstm") gates = 4;
  const double width = row.output.back();
  const double inputs = row.input.empty() ? latest().axes.back() : row.input.back();
  // The count of parameters tells the directions and the layers apart.
  double directions = 1;
  double layers = 1;
  for (const double each : {2, 1}) {
    const double first = gates * width * (inputs + (width / each) + 2);
    const double others = (row.parameters - first) / (gates * width * (width + (width / each) + 2));
    if (!is_whole_size(others + 1) || others > 64) continue;
    directions = each;
    layers = others + 1;
  }
  const Matrix shape{.rows = count_of(row.output) * (1 / width),
                     .inputs = std::max(1.0, (row.parameters / (layers * gates * width)) - 2),
                     .outputs = gates * width / directions};
  Tensor x = latest().tensor;
  for (int pass = 0; pass < layers * directions; ++pass)
    x = builder_.recurrent(row.type, x, shape, width / directions);
  push(x.view(count_of(row.output)), row.output);
}

Tensor Chain::attend(Tensor queries, Tensor keys, Tensor values, const Axes& axes,
                     Attention shape) {
  const double width = axes.back();
  if (shape.heads == 0) {
    shape.heads = std::max(1.0, std::round(width / 64));
    builder_.notice({.id = "heads-assumed",
                     .text =
                         "The description does not show the attention heads, so each is taken to "
                         "be 64 wide.",
                     .remedy = "The model's config.json says."});
  }
  shape.head_size = shape.value_size = width / shape.heads;
  shape.queries = shape.keys = count_of(axes) * (1 / width);
  const double key_width = keys.elements.each(tokens_) / shape.keys.each(tokens_);
  shape.key_value_heads = key_width / shape.head_size;
  if (has_windows_) {
    // Swin's usual 7 x 7, with a bias on the scores that keeps them in memory.
    shape.keys = per_sample(std::min(49.0, shape.queries.each(tokens_)));
    shape.is_always_eager = true;
  }
  shape.is_causal = is_causal_;
  shape.cached_per_token = is_causal_ ? 2 * key_width : 0;
  return builder_.attention(queries, keys, values, shape);
}

/// Attention shows as three linear layers on one input, or one wide one, with no activation before
/// the next. Returns the rows up to that next one, or 0 if this is not attention.
std::size_t Chain::add_listed_attention(std::span<const SummaryRow> rows) {
  if (!has_attention_ || rows.front().output.size() != 2) return 0;
  const double width = fit_linear(rows.front()).inputs;
  const LinearRun run = linear_run(rows);
  const std::vector<const SummaryRow*>& linears = run.linears;
  const auto takes = [&](std::size_t index, double inputs) {
    return index < linears.size() &&
           std::abs((linears[index]->parameters / linears[index]->output[1]) - inputs - 0.5) == 0.5;
  };
  const double first_width = rows.front().output[1];
  const bool is_split = takes(1, width) && takes(2, width) && takes(3, first_width);
  if (!is_split && (first_width <= width || !takes(1, width))) return 0;

  const Axes axes{rows.front().output[0], is_split ? first_width : width};
  Tensor mixed;
  if (is_split) {
    const Value x{.tensor = reshaped({axes[0], width}), .axes = {axes[0], width}};
    std::vector<Tensor> parts;
    for (const Role role : {Role::kQuery, Role::kKey, Role::kValue}) {
      values_.push_back(x);
      add_linear(*linears[parts.size()], role);
      parts.push_back(latest().tensor);
    }
    mixed = attend(parts[0], parts[1], parts[2], axes, run.shape);
  } else {
    add_linear(rows.front(), Role::kQueryKeyValue);
    const Tensor keys = latest().tensor.view(count_of({axes[0], (first_width - width) / 2}));
    mixed = attend(keys.view(count_of(axes)), keys, keys, axes, run.shape);
  }
  const auto last = static_cast<std::size_t>(linears[is_split ? 3 : 1] - rows.data());
  for (const SummaryRow& row : rows.first(last)) {
    if (!is_token_linear(row)) builder_.last().parameters += row.parameters;
  }
  push(mixed, axes);
  add_linear(rows[last], Role::kAttentionOutput);
  return last + 1;
}

}  // namespace gputally::predict::reading
