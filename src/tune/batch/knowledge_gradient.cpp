#include "tune/batch/knowledge_gradient.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "tune/normal.hpp"

namespace gputally::batch {

double knowledge_gradient(std::vector<Prospect> prospects) {
  using tune::normal::chance_below;
  // In logarithms each prospect is a line over z, and the least cost is their lower envelope.
  struct Piece {
    Prospect prospect;
    double intercept;
    double from_z;
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::ranges::sort(prospects, [](const Prospect& a, const Prospect& b) {
    return a.swing != b.swing ? a.swing > b.swing : a.cost < b.cost;
  });
  std::vector<Piece> envelope;
  envelope.reserve(prospects.size());
  for (const Prospect& prospect : prospects) {
    if (!envelope.empty() && envelope.back().prospect.swing == prospect.swing) continue;
    Piece piece{.prospect = prospect,
                .intercept = std::log(prospect.cost) - (prospect.swing * prospect.swing / 2),
                .from_z = -kInfinity};
    while (!envelope.empty()) {
      const Piece& last = envelope.back();
      piece.from_z = (piece.intercept - last.intercept) / (last.prospect.swing - prospect.swing);
      if (piece.from_z > last.from_z) break;
      envelope.pop_back();
    }
    envelope.push_back(piece);
  }

  double expected = 0;
  for (std::size_t index = 0; index < envelope.size(); ++index) {
    const auto& [prospect, intercept, from_z] = envelope[index];
    const double to_z = index + 1 < envelope.size() ? envelope[index + 1].from_z : kInfinity;
    expected += prospect.cost *
                (chance_below(to_z - prospect.swing) - chance_below(from_z - prospect.swing));
  }
  return std::max(0.0, std::ranges::min(prospects, {}, &Prospect::cost).cost - expected);
}

}  // namespace gputally::batch
