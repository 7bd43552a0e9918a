#include <utility>

#include <fmt/format.h>

#include "base/version.hpp"
#include "service/daemon/endpoints.hpp"

namespace gputally::service::daemon {
namespace {

using Compose = Response (*)(const Json&);

Response power_snapshot(const Json& power_mw) {
  return json_reply(Json::object({{"timestamp_ms", timestamp_ms()}, {"power_mw", power_mw}}));
}

template <typename Reader, typename Read>
void read_each_device(const std::map<int, std::unique_ptr<Reader>>& readers,
                      const std::set<int>& ids, const Call& call, Read read, Compose compose) {
  const Gathering<Json> gathering = gather_reply(ids, call.reply, compose);
  for (const int id : ids) {
    Reader& reader = *readers.at(id);
    submit_read(reader.worker(), gathering.task(id, [&reader, read] { return read(reader); }),
                call.reply);
  }
}

void stream_gpu_power(const Machine& machine, const Call& call) {
  const Query query(call.request.query, {"gpu_ids", "repeats"});
  const std::set<int> ids = chosen_ids(query, "GPU", ids_of(machine.gpus));
  const bool wants_repeats = query.has("repeats") && query.flag("repeats");
  const EventStream stream = call.reply.open_stream();
  for (const int id : ids) machine.gpus.at(id)->add_stream(stream, wants_repeats);
}

void stream_cpu_power(const Machine& machine, const Call& call) {
  const std::set<int> ids =
      chosen_ids(Query(call.request.query, {"cpu_ids"}), "CPU", ids_of(machine.cpus));
  const EventStream stream = call.reply.open_stream();
  for (const int id : ids) machine.cpus.at(id)->add_stream(stream);
}

template <typename T>
T required_of(device::Answer<T> answer, const GpuReader& gpu, std::string_view what) {
  if (answer.value) return *std::move(answer.value);
  throw error_of(answer.outcome, fmt::format("GPU {} does not tell its {}", gpu.id(), what));
}

Json gpu_power(GpuReader& gpu) {
  return scaled(required(gpu.read(Metric::kPower), "The GPU's power"), 1e3);
}

Json gpu_energy(GpuReader& gpu) {
  const double energy_j = required(gpu.read_energy_j(), "The GPU's energy counter");
  return Json::object({{"energy_mj", scaled(energy_j, 1e3)}});
}

Json gpu_temperature(GpuReader& gpu) {
  return Json::object(
      {{"temperature_c", required(gpu.read(Metric::kGpuTemperature), "The GPU's temperature")}});
}

Json gpu_power_limit(GpuReader& gpu) {
  const auto limit = required_of(gpu.settings().get(device::Knob::kPowerLimit), gpu, "power limit");
  return Json::object({{"power_limit_mw", limit.value}});
}

Json gpu_power_range(GpuReader& gpu) {
  const auto range = required_of(gpu.settings().power_range(), gpu, "range of power limits");
  return Json::object({{"min_power_limit_mw", range.min_mw}, {"max_power_limit_mw", range.max_mw}});
}

Json gpu_persistence(GpuReader& gpu) {
  const auto mode =
      required_of(gpu.settings().get(device::Knob::kPersistence), gpu, "persistence mode");
  return Json::object({{"enabled", mode.value != 0}});
}

void answer_cpu_energy(const Machine& machine, const Call& call) {
  const Query query(call.request.query, {"cpu_ids", "cpu", "dram"});
  const auto read = [wants_cpu = query.flag("cpu"),
                     wants_dram = query.flag("dram")](CpuReader& cpu) {
    const auto energy_uj = [](CpuReader::Zone& zone) {
      return scaled(required(zone.read_energy_j(), "The RAPL counter"), 1e6);
    };
    return Json::object(
        {{"cpu_energy_uj", wants_cpu ? energy_uj(cpu.package()) : Json()},
         {"dram_energy_uj", wants_dram && cpu.has_dram() ? energy_uj(*cpu.dram()) : Json()}});
  };
  read_each_device(machine.cpus, chosen_ids(query, "CPU", ids_of(machine.cpus)), call, read,
                   json_reply);
}

void answer_cpu_power(const Machine& machine, const Call& call) {
  const Query query(call.request.query, {"cpu_ids"});
  const auto read = [](CpuReader& cpu) { return Json::object(cpu.power()); };
  read_each_device(machine.cpus, chosen_ids(query, "CPU", ids_of(machine.cpus)), call, read,
                   power_snapshot);
}

Json discovery(const Parts& parts) {
  std::vector<Json> gpus;
  gpus.reserve(parts.machine.gpus.size());
  for (const auto& [id, gpu] : parts.machine.gpus) {
    gpus.push_back(Json::object({{"id", id},
                                 {"name", gpu->info().name},
                                 {"pci_address", gpu->info().pci_address},
                                 {"cumulative_energy_available", gpu->has_counter()},
                                 {"uuid", gpu->info().uuid},
                                 {"vendor", gpu->info().vendor}}));
  }
  std::vector<Json> cpus;
  cpus.reserve(parts.machine.cpus.size());
  for (const auto& [id, cpu] : parts.machine.cpus)
    cpus.push_back(Json::object({{"id", id}, {"dram_available", cpu->has_dram()}}));
  return Json::object({{"gpus", Json::list(gpus)},
                       {"cpus", Json::list(cpus)},
                       {"enabled_api_groups", Json::list(parts.options.groups)},
                       {"auth_required", !parts.options.signing_key_path.empty()},
                       {"gputally_version", version()}});
}

void answer_whoami(const Call& call) {
  const auto& claims = call.caller.claims;
  if (!claims) throw HttpError(404, "Authentication is not enabled on this server.");
  Json::Members members{{"sub", claims->user}, {"scopes", Json::list(claims->scopes)}};
  if (claims->expires_unix_s) members.emplace_back("exp", claims->expires_unix_s);
  call.answer(Json::object(members));
}

}  // namespace

Endpoints read_endpoints(const Parts& parts) {
  const Machine& machine = parts.machine;
  const auto get = [](const char* path, std::string_view group, auto handle) {
    return Endpoint{.method = "GET", .path = path, .group = group, .handle = std::move(handle)};
  };
  const auto open = [](const char* path, std::function<Json()> value) {
    return Endpoint{
        .method = "GET",
        .path = path,
        .handle = [value = std::move(value)](const Call& call) { call.answer(value()); },
        .token = Endpoint::Token::kNotNeeded};
  };
  const auto of_gpus = [&](const char* path, Json (*read)(GpuReader&), Compose compose) {
    return get(path, kGpuRead, [&machine, read, compose](const Call& call) {
      const Query query(call.request.query, {"gpu_ids"});
      read_each_device(machine.gpus, chosen_ids(query, "GPU", ids_of(machine.gpus)), call, read,
                       compose);
    });
  };
  return {
      open("/discover", [found = discovery(parts)] { return found; }),
      open("/time", [] { return Json::object({{"timestamp_ms", timestamp_ms()}}); }),
      get("/auth/whoami", "", answer_whoami),
      of_gpus("/gpu/get_power", gpu_power, power_snapshot),
      of_gpus("/gpu/get_cumulative_energy", gpu_energy, json_reply),
      of_gpus("/gpu/get_temperature", gpu_temperature, json_reply),
      of_gpus("/gpu/get_power_limit", gpu_power_limit, json_reply),
      of_gpus("/gpu/get_power_limit_constraints", gpu_power_range, json_reply),
      of_gpus("/gpu/get_persistence_mode", gpu_persistence, json_reply),
      get("/gpu/stream_power", kGpuRead,
          [&machine](const Call& call) { stream_gpu_power(machine, call); }),
      get("/cpu/get_cumulative_energy", kCpuRead,
          [&machine](const Call& call) { answer_cpu_energy(machine, call); }),
      get("/cpu/get_power", kCpuRead,
          [&machine](const Call& call) { answer_cpu_power(machine, call); }),
      get("/cpu/stream_power", kCpuRead,
          [&machine](const Call& call) { stream_cpu_power(machine, call); }),
  };
}

}  // namespace gputally::service::daemon
