#pragma once

#include <string>
#include <string_view>

#include "analysis/review/review.hpp"
#include "report/document.hpp"

namespace gputally::review {

Section use_section(const Review& review);
Section price_section(const Review& review, const Site& site);
Section gpus_section(const Review& review);
Section runs_section(const Review& review, const JobTable& table);

/// `measured`, `apportioned` or `modelled`.
std::string_view word_for(Basis basis);

/// Why nothing is known of its GPUs' use.
std::string why_unobserved(const Review& review);

/// Whether the GPUs' energy is of less than the whole job.
inline bool is_energy_partial(const Totals& totals) { return totals.metered_share < 0.98; }

}  // namespace gputally::review
