#include "app/doctor/capture.hpp"

#include <cmath>
#include <utility>

#include <gputally/measurement.hpp>

#include "base/median.hpp"
#include "base/version.hpp"
#include "report/json_writer.hpp"

namespace gputally::doctor {
namespace {

constexpr int kSchema = 1;

void write_trace(JsonWriter& json, const Trace& trace) {
  json.key(trace.key()).open_object(JsonWriter::Layout::kOneLine);
  json.key("state").value(trace.state());
  json.key("call_s").value(median(trace.calls_s));
  json.key("readings").open_list();
  if (!trace.is_refused()) {
    for (const Plateau& plateau : trace.plateaus) {
      json.open_list();
      json.value(std::round(plateau.first_s * 1e6) / 1e6);
      json.value(plateau.value);
      json.close();
    }
  }
  json.close();
  json.close();
}

void write_device(JsonWriter& json, const Observation& seen) {
  json.open_object();
  json.key("kind").value(name_of(seen.info.kind));
  json.key("vendor").value(seen.info.vendor);
  json.key("uuid").value(seen.info.uuid);
  json.key("name").value(seen.info.name);
  json.key("pci_address").value(seen.info.pci_address);
  json.key("share").value(seen.info.share);
  json.key("max_power_w").value(seen.limits.max_power_w);
  json.key("counter_range_j").value(seen.limits.counter_range_j);
  json.key("duration_s").value(seen.duration_s);
  json.key("sensors").open_object();
  for (const Trace& trace : seen.traces) write_trace(json, trace);
  json.close();
  json.close();
}

}  // namespace

std::string capture_of(const Examination& examination) {
  JsonWriter json;
  json.open_object();
  json.key("format").value("gputally-capture");
  json.key("schema").value(kSchema);
  json.key("version").value(version());
  if (!examination.nvidia_driver.empty())
    json.key("nvidia_driver").value(examination.nvidia_driver);
  json.key("devices").open_list();
  for (const Examined& device : examination.devices) write_device(json, device.seen);
  json.close();
  json.close();
  return std::move(json).take() + '\n';
}

}  // namespace gputally::doctor
