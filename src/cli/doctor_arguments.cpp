#include <memory>

#include "app/doctor/doctor_command.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/measuring_flags.hpp"

namespace gputally {

void add_doctor(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand(
      "doctor", "Say what can be measured on this machine, and how to mend what cannot");
  const auto request = std::make_shared<DoctorRequest>();

  app.option_defaults()->group("Self-test");
  CLI::Option* check =
      app.add_flag("--check", request->scope.checks,
                   "Test the sensors, in under two minutes; status 3 if one fails");
  add_duration(app, "--duration", request->scope.duration_s,
               "The seconds to watch each GPU; by default up to 10", 1, 600)
      ->needs(check);
  app.add_option("--capture", request->capture_path,
                 "Where the readings go; by default gputally-capture.json")
      ->type_name("FILE")
      ->needs(check);
  add_device_flags(app, request->scope.devices);
  add_output_flags(app, request->output);
  app.callback([request, &action] { action = [request] { run_doctor(*request); }; });
}

}  // namespace gputally
