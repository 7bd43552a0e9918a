#include "report/profile/profile_report.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/profile/diagnosis_sections.hpp"
#include "report/profile/short_names.hpp"
#include "report/profile/summary_sections.hpp"

namespace gputally::profile {
namespace {

std::string subtitle_of(const Diagnosis& diagnosis) {
  std::string text = name_of_captures(diagnosis.timelines);
  if (diagnosis.devices.empty()) return text;
  text += "; " + counted(std::ssize(diagnosis.devices), "GPU");
  const DeviceDiagnosis& first = diagnosis.devices.front();
  const Device* model = first.timeline->find_device(first.id);
  return model == nullptr || model->name.empty() ? text : text + ", " + excerpt(model->name);
}

std::int64_t records_in(const Timeline& timeline) {
  return static_cast<std::int64_t>(
      timeline.work.size() + timeline.calls.size() + timeline.ranges.size() +
      timeline.operators.size() + timeline.python_frames.size() + timeline.os_calls.size() +
      timeline.overhead.size() + timeline.syncs.size() + timeline.counters.totals.size() +
      timeline.counters.kernels.size());
}

}  // namespace

void add_profile_inputs(Document& document, const Diagnosis& diagnosis) {
  for (std::size_t i = 0; i < diagnosis.timelines.size(); ++i) {
    const Timeline& timeline = diagnosis.timelines[i];
    document.inputs.push_back({.name = to_clean_utf8(timeline.path),
                               .format = timeline.format,
                               .rows = records_in(timeline)});
    const auto add = [&](Notice notice) {
      notice.input = document.inputs.size() - 1;
      document.notices.push_back(std::move(notice));
    };
    const Completeness& completeness = diagnosis.completeness[i];
    if (timeline.failure) {
      add(*timeline.failure);
    } else if (!completeness.doubt.empty()) {
      add({.id = "incomplete-capture",
           .level = Notice::Level::kWarning,
           .text = completeness.doubt,
           .remedy = completeness.remedy});
    }
    for (const Notice& notice : timeline.notices) add(notice);
  }
}

Document profile_report(const Diagnosis& diagnosis, std::span<const Notice> notices) {
  Document document{.title = "GPU profile",
                    .subtitle = subtitle_of(diagnosis),
                    .answer = answer_for(diagnosis),
                    .findings = diagnosis.findings,
                    .notices = {notices.begin(), notices.end()},
                    .hint =
                        "--html FILE gives the timeline and the evidence; --json and --tables "
                        "DIR give every figure.",
                    .caveats_title = "What the capture could not tell",
                    .relative_clock = true};
  add_profile_inputs(document, diagnosis);
  std::vector<Section>& sections = document.sections;
  sections.push_back(time_section(diagnosis));
  sections.push_back(idle_section(diagnosis));
  sections.push_back(steps_section(diagnosis));
  sections.push_back(communication_section(diagnosis));
  sections.push_back(critical_path_section(diagnosis));
  sections.push_back(launch_delays_section(diagnosis));
  add_summary_sections(diagnosis.timelines, document);
  return document;
}

}  // namespace gputally::profile
