#include "app/doctor/trace.hpp"

#include <algorithm>

namespace gputally::doctor {

using device::Fault;

void Trace::add(double begin_s, double end_s, device::Reading reading) {
  calls_s.push_back(end_s - begin_s);
  fault = reading.fault;
  if (fault != Fault::kNone) {
    ++failures;
  } else if (!reading.value) {
    return;
  }
  // A value was there by the end of its first call, and still there at the start of its last.
  if (plateaus.empty() || plateaus.back().value != reading.value)
    plateaus.push_back({.first_s = end_s, .value = reading.value});
  plateaus.back().last_s = begin_s;
}

std::string_view Trace::key() const { return metric ? info_of(*metric).key : "energy_j"; }

std::string_view Trace::label() const { return metric ? info_of(*metric).label : "Energy counter"; }

std::string_view Trace::state() const {
  switch (fault) {
    case Fault::kUnsupported:
      return "unsupported";
    case Fault::kNoPermission:
      return "no permission";
    case Fault::kLost:
      return "lost";
    case Fault::kFailed:
      return "failed";
    case Fault::kNone:
      break;
  }
  return latest() ? "ok" : "implausible";
}

bool Trace::is_refused() const { return device::is_refusal(fault) && !has_answered(); }

Maybe<> Trace::latest() const {
  const Maybe<> value = plateaus.empty() ? Maybe<>() : plateaus.back().value;
  const bool is_plausible =
      metric ? value >= info_of(*metric).least && value <= info_of(*metric).greatest : value >= 0;
  return is_plausible ? value : Maybe<>();
}

Maybe<> Trace::least_value() const {
  Maybe<> result;
  for (const Plateau& plateau : plateaus) result = least(result, plateau.value);
  return result;
}

Maybe<> Trace::greatest_value() const {
  Maybe<> result;
  for (const Plateau& plateau : plateaus) result = greatest(result, plateau.value);
  return result;
}

const Trace& Observation::trace_of(Metric metric) const {
  static const Trace empty;
  const auto found = std::ranges::find(traces, metric, &Trace::metric);
  return found != traces.end() ? *found : empty;
}

}  // namespace gputally::doctor
