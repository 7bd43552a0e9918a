#include "meter/rates/rate_columns.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/io/input.hpp"

namespace gputally::meter {
namespace {

constexpr double kGramsPerPound = 453.59237;

/// A column's name as words: `validFrom (UTC)` has `valid`, `from` and `utc`.
class Words {
 public:
  explicit Words(std::string_view name) : whole_(folded(name)) {
    char before = ' ';
    for (const char c : name) {
      const bool begins_word = c >= 'A' && c <= 'Z' && before >= 'a' && before <= 'z';
      if (begins_word) spaced_ += ' ';
      spaced_ += is_alphanumeric(c) || static_cast<unsigned char>(c) >= 0x80 ? to_lower(c) : ' ';
      before = c;
    }
    spaced_ += ' ';
  }

  /// Whether any of `words`, which spaces separate, is one of the name's. `kg*` begins one.
  [[nodiscard]] bool has(std::string_view words) const {
    return std::ranges::any_of(split(words, ' '), [&](std::string_view word) {
      const char* end = word.ends_with('*') ? "" : " ";
      return contains(spaced_, fmt::format(" {}{}", take_until(word, '*'), end));
    });
  }
  /// Or stands anywhere in it.
  [[nodiscard]] bool has_part(std::string_view parts) const {
    return std::ranges::any_of(split(parts, ' '),
                               [&](std::string_view part) { return contains(whole_, part); });
  }
  [[nodiscard]] const std::string& whole() const { return whole_; }

 private:
  std::string whole_;
  std::string spaced_ = " ";
};

const char* key_of(RateKind kind) {
  return kind == RateKind::kCarbon ? "carbon_g_per_kwh" : "price_per_kwh";
}

// Each of these says how well a name suits a role; 0 is not at all.

int as_end(const Words& name) {
  if (!name.has("end ending to until endtime enddate")) return 0;
  return name.has("utc gmt") ? 2 : 1;
}

int as_begin(const Words& name) {
  if (as_end(name) > 0 || name.has("zone updated created")) return 0;
  const int in_utc = name.has("utc gmt") ? 1 : 0;
  if (name.has("start* begin* from")) return 6 + in_utc;
  if (name.has("time timestamp datetime hour")) return 4 + in_utc;
  return name.has("date day") ? 2 + in_utc : 0;
}

int as_date(const Words& name) { return name.whole() == "date" || name.whole() == "day" ? 1 : 0; }

int as_rate(const Words& name, RateKind kind) {
  if (name.whole() == folded(key_of(kind))) return 6;
  if (name.has("percent* pct share")) return 0;
  const bool is_carbon = name.has_part("carbon intensity co2 co₂ emission");
  const bool is_price = name.has_part("price cost tariff");
  if (kind == RateKind::kCarbon ? !is_carbon : !is_price) {
    return !is_carbon && !is_price && (name.has("rate value") || name.has_part("kwh mwh")) ? 1 : 0;
  }
  // Electricity Maps' own files have a direct intensity too; its API gives the life cycle's.
  return 2 + (name.has_part("kwh mwh intensity") ? 2 : 0) +
         (name.has("lca") || name.has_part("lifecycle") ? 1 : 0);
}

double factor_of(const Words& name, RateKind kind) {
  const double per_kwh = name.has_part("mwh") ? 1e-3 : 1;
  if (kind == RateKind::kPrice)
    return name.has("c c€ ct cent cents p pence øre Øre öre Öre ore rp ¢") ? per_kwh / 100
                                                                           : per_kwh;
  if (name.has("lb* pounds")) return per_kwh * kGramsPerPound;
  if (name.has("kg*")) return per_kwh * 1e3;
  return name.has("t tco2* tonne*") ? per_kwh * 1e6 : per_kwh;
}

std::optional<TimeZone> zone_in(const std::string& name) {
  if (!Words(name).has("utc gmt")) return std::nullopt;
  std::string text = lower(name);
  std::erase(text, ' ');
  text.erase(0, std::min(text.find("utc"), text.find("gmt")) + 3);
  const std::string offset = text.substr(0, text.find_first_not_of("+-:0123456789"));
  return std::ranges::any_of(offset, is_digit) ? TimeZone::named(offset) : TimeZone{};
}

std::optional<std::size_t> best_column(const std::vector<std::string>& names, RateKind kind,
                                       const std::function<int(const Words&)>& suitability) {
  std::vector<int> scores;
  scores.reserve(names.size());
  for (const std::string& name : names) scores.push_back(suitability(Words(to_clean_utf8(name))));
  const auto best = std::ranges::max_element(scores);
  if (*best == 0) return std::nullopt;
  const auto rival = std::find(std::next(best), scores.end(), *best);
  if (rival == scores.end()) return best - scores.begin();
  throw InputError(
      fmt::format("the columns '{}' and '{}' could mean the same",
                  excerpt(names[best - scores.begin()]), excerpt(names[rival - scores.begin()])),
      rate_file_advice(kind));
}

}  // namespace

bool is_rate_column(std::string_view name, RateKind kind) {
  const Words words(name);
  return as_begin(words) + as_end(words) + as_rate(words, kind) > 0;
}

RateColumns find_rate_columns(const std::vector<std::string>& names, RateKind kind) {
  const auto rate =
      best_column(names, kind, [kind](const Words& name) { return as_rate(name, kind); });
  // `Day-ahead price` is no day.
  std::vector<std::string> others = names;
  if (rate) others[*rate].clear();
  const auto begin = best_column(others, kind, as_begin);
  if (!rate || !begin)
    throw InputError(fmt::format("no column holds the {}", rate ? "time" : "rate"),
                     rate_file_advice(kind));
  const auto date = best_column(others, kind, as_date);
  return {.date = date == begin ? std::nullopt : date,
          .begin = *begin,
          .end = best_column(others, kind, as_end),
          .rate = *rate,
          .factor = factor_of(Words(to_clean_utf8(names[*rate])), kind),
          .zone = zone_in(names[*begin])};
}

std::string rate_file_advice(RateKind kind) {
  return fmt::format("Name the columns start and {}, and end if the rows have one.", key_of(kind));
}

}  // namespace gputally::meter
