#include "analysis/predict/drafts.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include <fmt/format.h>

#include "analysis/predict/circumstances.hpp"
#include "analysis/predict/features.hpp"
#include "analysis/predict/peak_memory.hpp"
#include "analysis/predict/residuals.hpp"
#include "base/text.hpp"

namespace gputally::predict {
namespace {

// Half-widths where no errors were measured; docs/model-card.md gives the reasons.
constexpr double kActivityBeyondData = 0.25;
constexpr double kActivityOfUnseenNetwork = 0.15;
constexpr double kTimeBeyondData = 0.4;
constexpr double kPowerBeyondData = 0.3;

/// What is counted from the parameters is nearly exact, so most of the doubt lies in the rest.
double memory_beyond_data(const MemoryEstimate& memory) {
  const double counted_mib =
      memory.weights_mib + memory.gradients_mib + memory.optimizer_mib + memory.kv_cache_mib;
  return std::log1p(std::lerp(0.35, 0.04, counted_mib / memory.total_mib()));
}

std::string_view plural_of(Family family) {
  constexpr auto kPlurals =
      std::to_array<std::string_view>({"MLPs", "CNNs", "Transformers", "networks of this kind"});
  return kPlurals.at(static_cast<std::size_t>(family));
}

bool is_table_row(const Network& network) { return network.format == "table"; }

const Lesson* lesson_on(const FittedModel& model, Family family, Quantity quantity) {
  const auto found = std::ranges::find_if(model.lessons, [&](const Lesson& lesson) {
    return lesson.family == family && lesson.quantity == quantity;
  });
  return found == model.lessons.end() ? nullptr : &*found;
}

/// The trees learn how the tables' script uses memory, which misleads them on real networks of just
/// the same size.
const Lesson* lesson_on_memory(const FittedModel& model, const Network& network) {
  const Lesson* lesson = lesson_on(model, network.family(), Quantity::kMemory);
  return lesson != nullptr && (is_table_row(network) || lesson->baseline) ? lesson : nullptr;
}

class Drafter {
 public:
  Drafter(const FittedModel& model, const Network& network, const Setup& setup,
          const Estimate& estimate)
      : model_(model),
        network_(network),
        setup_(setup),
        estimate_(estimate),
        family_(network.family()),
        formula_(values_of(estimate)) {}

  Draft activity(Quantity quantity) {
    const Lesson* lesson = lesson_on(model_, family_, quantity);
    if (lesson == nullptr) {
      const std::string subject = fmt::format("{} of {}", label_of(quantity), plural_of(family_));
      return uncalibrated(quantity, kActivityBeyondData, subject);
    }
    if (const auto departure = departure_from_labels(setup_, quantity); !departure.empty())
      return uncalibrated(quantity, kActivityBeyondData, departure);
    return taught(*lesson, uncalibrated(quantity, kActivityOfUnseenNetwork,
                                        "networks of this size and shape"));
  }

  Draft memory() {
    constexpr Quantity kMemory = Quantity::kMemory;
    const RealErrors* real = real_errors_of(kMemory);
    const double beyond = memory_beyond_data(estimate_.memory);
    if (const auto departure = departure_from_labels(setup_, kMemory); !departure.empty())
      return uncalibrated(kMemory, beyond, departure);
    Draft formula = real != nullptr
                        ? borne_out(*real)
                        : uncalibrated(kMemory, beyond, fmt::format("real {}", plural_of(family_)));
    if (formula.half_width > beyond) {
      formula.half_width = beyond;
      formula.rests_on += "; narrowed for what is counted from the parameters";
    }
    const Lesson* lesson = lesson_on_memory(model_, network_);
    return lesson == nullptr ? formula : taught(*lesson, formula);
  }

  [[nodiscard]] Draft step_time() const {
    constexpr Quantity kTime = Quantity::kStepTime;
    const RealErrors* real = real_errors_of(kTime);
    if (real == nullptr)
      return uncalibrated(kTime, kTimeBeyondData, fmt::format("times of {}", plural_of(family_)));
    const double beyond = std::max(kTimeBeyondData, real->band.half_width);
    if (std::ranges::count(real->platforms, platform_of(setup_)) == 0)
      return uncalibrated(kTime, beyond, "this GPU at this precision");
    if (const auto departure = departure_from_timings(setup_); !departure.empty())
      return uncalibrated(kTime, beyond, departure);
    if (estimate_.bottleneck == Bottleneck::kHost || estimate_.bottleneck == Bottleneck::kLoader)
      return uncalibrated(kTime, beyond, "steps that mostly wait for the host");
    return borne_out(*real);
  }

  [[nodiscard]] Draft energy(const Draft& time) const {
    return uncalibrated(Quantity::kEnergy, std::hypot(time.half_width, kPowerBeyondData), "energy");
  }

 private:
  [[nodiscard]] const RealErrors* real_errors_of(Quantity quantity) const {
    const auto found = std::ranges::find_if(model_.real_errors, [&](const RealErrors& errors) {
      return errors.family == family_ && errors.mode == setup_.mode && errors.quantity == quantity;
    });
    return found == model_.real_errors.end() ? nullptr : &*found;
  }

  [[nodiscard]] Draft uncalibrated(Quantity quantity, double half_width,
                                   std::string_view lacking) const {
    return {.value = formula_[quantity],
            .half_width = half_width,
            .rests_on = fmt::format("the formula alone, with no measurements for {}", lacking)};
  }

  [[nodiscard]] Draft borne_out(const RealErrors& real) const {
    return {.value = formula_[real.quantity],
            .half_width = real.band.half_width,
            .is_calibrated = true,
            .rests_on = fmt::format("the formula, with its errors on {} of real {}",
                                    counted(real.band.rows, "run"), plural_of(family_))};
  }

  /// `unfamiliar` is what holds far from the lesson's rows.
  Draft taught(const Lesson& lesson, const Draft& unfamiliar) {
    if (features_.empty()) features_ = features_of(network_, setup_, estimate_);
    const std::string rows =
        fmt::format("{} labelled {}", with_thousands(lesson.band.rows), plural_of(family_));
    const double familiarity = lesson.domain.familiarity(features_);
    // Only a table's row was run as those were on which the interval was measured.
    const bool is_run_alike = is_table_row(network_) && setup_.attention != AttentionKind::kEager;
    const double likeness = is_run_alike ? familiarity : 0;
    // Those that ran out of memory had no part in it.
    const bool was_measured = likeness == 1 && estimate_.fits;
    Draft draft{.half_width = std::lerp(std::max(unfamiliar.half_width, lesson.band.half_width),
                                        lesson.band.half_width, likeness),
                .is_calibrated = familiarity > 0,
                .coverage = was_measured ? lesson.band.coverage : Maybe<>()};
    if (lesson.baseline) {
      draft.value = baseline_value(lesson, baseline_inputs_of(network_, setup_));
      draft.source = name_of(model_.method);
      draft.rests_on = fmt::format("the baseline {}, fitted to {}", name_of(model_.method), rows);
      return draft;
    }
    if (familiarity == 0) return unfamiliar;
    draft.value = corrected_value(lesson, formula_[lesson.quantity], features_, familiarity);
    const bool has_trees = !lesson.trees.roots.empty();
    if (has_trees) draft.source = "formula + trees";
    draft.rests_on =
        fmt::format("the formula, {}fitted to {}", has_trees ? "corrected by trees " : "", rows);
    if (familiarity < 1) draft.rests_on += ", of which few are like it";
    return draft;
  }

  const FittedModel& model_;
  const Network& network_;
  const Setup& setup_;
  const Estimate& estimate_;
  Family family_;
  ByQuantity<double> formula_;
  /// Empty until a lesson needs them.
  Features features_;
};

}  // namespace

Estimate estimate_for(Scope scope, const FittedModel& model, const Network& network,
                      const Setup& setup) {
  // A lesson's features include times.
  if (scope == Scope::kAll || lesson_on_memory(model, network) != nullptr)
    return estimate(network, setup, model.constants);
  return {.memory = peak_memory(network, setup, model.constants)};
}

Drafts draft_figures(Scope scope, const FittedModel& model, const Network& network,
                     const Setup& setup, const Estimate& estimate) {
  Drafter drafter(model, network, setup, estimate);
  Drafts drafts;
  drafts[Quantity::kMemory] = drafter.memory();
  if (scope == Scope::kMemory) return drafts;
  for (const Quantity quantity : kQuantities) {
    if (is_activity(quantity)) drafts[quantity] = drafter.activity(quantity);
  }
  drafts[Quantity::kStepTime] = drafter.step_time();
  drafts[Quantity::kEnergy] = drafter.energy(drafts[Quantity::kStepTime]);
  return drafts;
}

double corrected_value(const Lesson& lesson, double formula, const Features& features,
                       double weight) {
  const double residual = std::clamp(lesson.trees.at(features), -lesson.bound, lesson.bound);
  return with_residual(lesson.quantity, formula, weight * residual);
}

double baseline_value(const Lesson& lesson, std::span<const double> inputs) {
  const std::vector<double> outputs = lesson.baseline->at(inputs);
  const std::vector<double>& bounds = lesson.baseline->class_bounds;
  double value = outputs.front();
  if (!bounds.empty()) {
    const auto likeliest = std::ranges::max_element(outputs) - outputs.begin();
    value = (bounds[likeliest] + bounds[likeliest + 1]) / 2;
  }
  // A regressor knows no limits, and memory must stay above 0 for its logarithm.
  return is_activity(lesson.quantity) ? std::clamp(value, 0.0, 1.0) : std::max(value, 1.0);
}

}  // namespace gputally::predict
