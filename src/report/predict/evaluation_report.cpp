#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/predict/learning_reports.hpp"

namespace gputally::predict {
namespace {

using ScoreList = std::vector<const Score*>;

constexpr int kLabelBins = 20;

std::string title_of(const Score& score) {
  constexpr auto kFamilies =
      std::to_array<std::string_view>({"MLP", "CNN", "Transformer", "Other"});
  return fmt::format("{} {}", kFamilies.at(static_cast<std::size_t>(score.family)),
                     label_of(score.quantity));
}

/// `low`, or for memory the class's bounds in thousands of MiB: `8-16k`.
std::string class_name(const Score& score, std::size_t each) {
  if (is_activity(score.quantity)) return std::string(name_of(static_cast<Level>(each)));
  return fmt::format("{}-{}k", score.class_bounds[each] / 1000,
                     score.class_bounds[each + 1] / 1000);
}

std::vector<std::string> evaluation_answer(const Evaluation& evaluation, const ScoreList& own) {
  std::vector<std::string> errors;
  double rows = 0;
  Maybe<> covered = 0.0;
  for (const Score* score : own) {
    std::string error = fmt::format("{} right", readable_share(score->accuracy));
    if (score->mean_error) {
      error = is_activity(score->quantity) ? fmt::format("{:.3f}", *score->mean_error)
                                           : readable_share(score->mean_error_share);
    }
    errors.push_back(fmt::format("{} {}", title_of(*score), error));
    rows += static_cast<double>(score->rows.size());
    covered = covered + (score->coverage * static_cast<double>(score->rows.size()));
  }
  std::vector answer{
      fmt::format("{} on networks that were held out: {}.",
                  evaluation.method == Method::kMlpClassifier ? "Classes" : "Mean errors",
                  fmt::join(errors, ", "))};
  if (covered) {
    answer.push_back(fmt::format("The {} intervals held {} of the measurements.",
                                 readable_share(ErrorBand::kAim), readable_share(covered / rows)));
  }
  return answer;
}

Section scores_section(const Evaluation& evaluation) {
  using enum Unit;
  const CrossValidation& held_out = evaluation.held_out;
  Table table{.key = "scores",
              .title = "Scores",
              .note =
                  "A share is of the whole GPU for an activity, and of the measured for memory. A "
                  "classifier gives only a class. F1 is the mean over the measured classes.",
              .columns = {{"family", "Family"},
                          {"quantity", "Quantity"},
                          {"method", "Method"},
                          {"rows", "Rows", kCount},
                          {"mean_error", "Mean error", kNumber},
                          {"mean_error_fraction", "As a share", kFraction},
                          {"accuracy", "Right class", kFraction},
                          {"macro_f1", "F1", kNumber},
                          {"coverage", "In interval", kFraction}},
              .prominence = Prominence::kSummary,
              .summary_columns = {"subject", "method", "mean_error", "mean_error_fraction",
                                  "accuracy", "macro_f1", "coverage"},
              .is_shown_whole = true};
  table.columns.emplace_back("subject", "Subject");
  for (const Score& score : held_out.scores) {
    table.rows.push_back({name_of(score.family), key_of(score.quantity), name_of(score.method),
                          score.rows.size(), score.mean_error, score.mean_error_share,
                          score.accuracy, score.macro_f1, score.coverage, title_of(score)});
  }
  return {.key = "scores",
          .title = "Cross-validation",
          .lead =
              "Each row was predicted by a model whose constants, trees and intervals had seen "
              "neither it nor a network with the same weights.",
          .facts = {{.key = "folds", .label = "Folds", .unit = kCount, .value = evaluation.folds},
                    {.key = "seed", .label = "Seed", .unit = kCount, .value = evaluation.seed},
                    {.key = "out_of_memory_said_to_fit_fraction",
                     .label = "Out of memory, yet said to fit",
                     .unit = kFraction,
                     .value = Maybe<>(static_cast<double>(held_out.out_of_memory_said_to_fit)) /
                              static_cast<double>(held_out.out_of_memory),
                     .note = fmt::format("Of {} that ran out of memory.",
                                         counted(held_out.out_of_memory, "run")),
                     .prominence =
                         held_out.out_of_memory > 0 ? Prominence::kSummary : Prominence::kPage}},
          .tables = {std::move(table)}};
}

/// Without the classes that nothing fell in.
Table matrix_table(const Score& score) {
  Table table{.key = fmt::format("matrices.{}_{}", name_of(score.family), key_of(score.quantity)),
              .title = title_of(score),
              .columns = {{"measured", "Measured"}},
              .prominence = Prominence::kSummary,
              .is_shown_whole = true};
  std::vector<std::size_t> classes;
  for (std::size_t each = 0; each < score.confusion.size(); ++each) {
    std::int64_t rows = std::reduce(score.confusion[each].begin(), score.confusion[each].end());
    for (const auto& row : score.confusion) rows += row[each];
    if (rows == 0) continue;
    classes.push_back(each);
    table.columns.emplace_back(class_name(score, each), "Said " + class_name(score, each),
                               Unit::kCount);
  }
  for (const std::size_t measured : classes) {
    auto& cells = table.rows.emplace_back(1, class_name(score, measured));
    for (const std::size_t said : classes) cells.emplace_back(score.confusion[measured][said]);
  }
  return table;
}

Section confusion_section(const Evaluation& evaluation, const ScoreList& own) {
  Section section{.key = "confusion",
                  .title = "Confusion matrices",
                  .lead = fmt::format("Of the method {}. Memory's classes are in MiB.",
                                      name_of(evaluation.method))};
  for (const Score* score : own) section.tables.push_back(matrix_table(*score));
  Table all{.key = "confusion",
            .title = "Those of every method",
            .columns = {{"family", "Family"},
                        {"quantity", "Quantity"},
                        {"method", "Method"},
                        {"measured", "Measured"},
                        {"predicted", "Predicted"},
                        {"rows", "Rows", Unit::kCount}},
            .prominence = Prominence::kDetail};
  for (const Score& score : evaluation.held_out.scores) {
    for (std::size_t measured = 0; measured < score.confusion.size(); ++measured) {
      for (std::size_t said = 0; said < score.confusion.size(); ++said) {
        if (score.confusion[measured][said] == 0) continue;
        all.rows.push_back({name_of(score.family), key_of(score.quantity), name_of(score.method),
                            class_name(score, measured), class_name(score, said),
                            score.confusion[measured][said]});
      }
    }
  }
  section.tables.push_back(std::move(all));
  return section;
}

Unit unit_of_label(Quantity quantity) {
  return is_activity(quantity) ? Unit::kFraction : Unit::kMebibytes;
}

/// `scores` are those of one quantity.
void add_label_plot(Section& section, const ScoreList& scores) {
  const Quantity quantity = scores.front()->quantity;
  double top = 1;
  for (const Score* score : scores) top = std::max(top, score->class_bounds.back());
  Table table{.key = fmt::format("labels.{}", key_of(quantity)),
              .title = fmt::format("Rows by measured {}", label_of(quantity)),
              .columns = {{"family", "Family"},
                          {"from", "From", unit_of_label(quantity)},
                          {"rows", "Rows", Unit::kCount}},
              .prominence = Prominence::kData};
  for (const Score* score : scores) {
    std::array<std::int64_t, kLabelBins> bins{};
    for (const HeldOutRow& row : score->rows)
      ++bins.at(
          static_cast<std::size_t>(std::min(row.measured / top * kLabelBins, kLabelBins - 1.0)));
    for (int bin = 0; bin < kLabelBins; ++bin)
      table.rows.push_back({name_of(score->family), top * bin / kLabelBins, bins.at(bin)});
  }
  section.charts.push_back({.kind = Chart::Kind::kStackedBars,
                            .title = table.title,
                            .table = table.key,
                            .x = "from",
                            .y = {"rows"},
                            .group = "family"});
  section.tables.push_back(std::move(table));
}

void add_error_plots(Section& section, const ScoreList& scores) {
  const Quantity quantity = scores.front()->quantity;
  const Unit unit = unit_of_label(quantity);
  const bool is_memory = !is_activity(quantity);
  Table table{.key = fmt::format("held_out.{}", key_of(quantity)),
              .title = fmt::format("Predicted against measured {}", label_of(quantity)),
              .columns = {{"family", "Family"},
                          {"measured", "Measured", unit},
                          {"predicted", "Predicted", unit},
                          {"error_fraction", "Error", Unit::kFraction}},
              .prominence = Prominence::kData};
  for (const Score* score : scores) {
    for (const HeldOutRow& row : score->rows) {
      table.rows.push_back({name_of(score->family), row.measured, row.predicted,
                            (row.predicted - row.measured) / (is_memory ? row.measured : 1)});
    }
  }
  Chart chart{.kind = Chart::Kind::kPoints,
              .title = table.title,
              .table = table.key,
              .x = "measured",
              .y = {"predicted"},
              .group = "family",
              .log_x = is_memory,
              .log_y = is_memory};
  section.charts.push_back(chart);
  chart.title = fmt::format("Errors in {}", label_of(quantity));
  chart.y = {"error_fraction"};
  chart.log_y = false;
  section.charts.push_back(std::move(chart));
  section.tables.push_back(std::move(table));
}

}  // namespace

Document evaluation_report(const Evaluation& evaluation) {
  ScoreList own;
  for (const Score& score : evaluation.held_out.scores) {
    if (score.method == evaluation.method) own.push_back(&score);
  }
  Section errors{.key = "errors", .title = "The errors"};
  Section labels{.key = "labels", .title = "The data"};
  for (const Quantity quantity : kLabelledQuantities) {
    ScoreList scores = own;
    std::erase_if(scores, [&](const Score* score) { return score->quantity != quantity; });
    if (scores.empty()) continue;
    add_error_plots(errors, scores);
    add_label_plot(labels, scores);
  }
  Document document{
      .title = "How good the predictions are",
      .subtitle =
          fmt::format("{} on {}, in {} grouped folds, seed {}", name_of(evaluation.method),
                      counted(evaluation.counts.used(), "row"), evaluation.folds, evaluation.seed),
      .answer = evaluation_answer(evaluation, own),
      .sections = {scores_section(evaluation), confusion_section(evaluation, own),
                   std::move(errors), std::move(labels)},
      .credits = {"The baselines follow the design of GPUMemNet (Yousefzadeh-Asl-Miandoab et al., "
                  "arXiv 2602.17817). The idea of predicting activity is GPUUtilNet's."}};
  if (!evaluation.real.empty()) add_real_scores(document, evaluation.real);
  add_row_counts(document, evaluation.counts);
  return document;
}

}  // namespace gputally::predict
