#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputally::work {

/// `NAME{LABEL="VALUE",LABEL!="VALUE"}`, as in PromQL. Either part may be left out.
struct Selector {
  struct Matcher {
    std::string label;
    std::string value;
    bool is_negated = false;
  };

  std::string name;
  std::vector<Matcher> matchers;

  /// Of a series as a scrape spells it. A label that it lacks is empty.
  [[nodiscard]] bool matches_labels_of(std::string_view series) const;
};

std::optional<Selector> parse_selector(std::string_view text);

}  // namespace gputally::work
