#pragma once

#include "report/job/job_report.hpp"

namespace gputally::job {

Section timeline_section(const JobUse& use);
Section devices_section(const JobUse& use);
Section cost_section(const JobUse& use, const JobSubject& subject);
Section work_section(const JobUse& use, const JobSubject& subject);

/// False if some ranks, nodes or devices may not be in the figures.
bool is_complete(const JobUse& use, const JobSubject& subject);

/// Why a sum over the GPUs is unknown.
const char* why_no_gpu_energy(const JobUse& use);

/// A fact that is one of the headline figures if it is known, and else only gives its reason.
inline Fact headline(Fact fact, std::string reason) {
  fact.prominence = fact.value.is_known() ? Prominence::kSummary : Prominence::kData;
  if (!fact.value.is_known()) fact.note = std::move(reason);
  return fact;
}

}  // namespace gputally::job
