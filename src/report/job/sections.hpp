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

}  // namespace gputally::job
