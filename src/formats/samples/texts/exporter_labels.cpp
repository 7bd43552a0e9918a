#include "formats/samples/texts/exporter_labels.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gputally {
namespace {

constexpr std::string_view kExporterName = "dcgm-exporter";

/// Prometheus's `instance` has IPv6 in brackets, so a port follows the last colon.
std::string_view host_of_instance(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  const bool has_port = colon != std::string_view::npos && parse_digits(address.substr(colon + 1));
  return has_port ? address.substr(0, colon) : address;
}

/// From NVIDIA's MIG user guide: most cards have seven.
double compute_units_of(std::string_view model) {
  if (contains(model, "A30") || contains(model, "RTX PRO 6000")) return 4;
  return contains(model, "RTX PRO") ? 2 : 7;
}

}  // namespace

void ExporterLabels::clear() {
  for (std::string& value : values_) value.clear();
}

void ExporterLabels::set(std::string_view name, std::string_view value) {
  static constexpr auto kNames = std::to_array<std::pair<std::string_view, Label>>({
      {"hostname", kHost},
      {"node", kClusterNode},
      {"kubernetes_node", kClusterNode},
      {"instance", kInstance},
      {"gpu", kGpu},
      {"minor_number", kGpu},
      {"uuid", kUuid},
      {"modelname", kModel},
      {"gpu_model", kModel},
      {"gpu_i_id", kSlice},
      {"gpu_i_profile", kProfile},
      {"hpc_job", kJob},
      {"pod", kPod},
      {"pod_name", kPod},
      {"namespace", kNamespace},
      {"pod_namespace", kNamespace},
      {"container", kContainer},
      {"exported_pod", kExportedPod},
      {"exported_namespace", kExportedNamespace},
  });
  // Prometheus gives this prefix to an exporter's label that clashes with one of its own.
  constexpr std::string_view kPrefix = "exported_";
  const auto find = [](std::string_view wanted) {
    return std::ranges::find_if(
        kNames, [&](const auto& known) { return equals_ignoring_case(known.first, wanted); });
  };
  const bool is_exported = name.starts_with(kPrefix);
  const auto* known = find(name);
  if (known == kNames.end() && is_exported) known = find(name.substr(kPrefix.size()));
  if (known == kNames.end() || value.empty()) return;
  std::string& kept = values_.at(known->second);
  if (kept.empty() || is_exported) kept = value;
}

std::string_view ExporterLabels::node() const {
  const std::string& host = values_[kHost];
  // In a pod, the exporter takes the pod's name for the host's unless it is told better.
  if (!host.empty() && !contains(host, kExporterName)) return host;
  if (!values_[kClusterNode].empty()) return values_[kClusterNode];
  return host.empty() ? host_of_instance(values_[kInstance]) : host;
}

bool ExporterLabels::is_pod_the_exporter() const {
  return contains(values_[kPod], kExporterName) || contains(values_[kContainer], kExporterName) ||
         values_[kPod] == values_[kHost];
}

SeriesLabels ExporterLabels::series() const {
  SeriesLabels labels{.node = node(),
                      .gpu = values_[kGpu],
                      .uuid = values_[kUuid],
                      .model = values_[kModel],
                      .job = values_[kJob]};
  if (!values_[kExportedPod].empty()) {
    labels.pod = values_[kExportedPod];
    labels.pod_namespace =
        values_[kExportedNamespace].empty() ? values_[kNamespace] : values_[kExportedNamespace];
  } else if (!values_[kPod].empty() && !is_pod_the_exporter()) {
    labels.pod = values_[kPod];
    labels.pod_namespace = values_[kNamespace];
  }
  return labels;
}

Maybe<> ExporterLabels::slice_share() const {
  std::string_view profile = values_[kProfile];
  const auto units = parse_digits(take_until(profile, 'g'));
  if (!units) return {};
  return std::min(1.0, static_cast<double>(*units) / compute_units_of(values_[kModel]));
}

}  // namespace gputally
