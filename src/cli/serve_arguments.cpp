#include <memory>

#include "app/serve/serve_command.hpp"
#include "cli/commands.hpp"
#include "cli/pipeline_flags.hpp"

namespace gputally {

void add_serve(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand(
      "serve", "Tune batch sizes and pipelines for jobs that ask over HTTP, as Zeus's do");
  const auto request = std::make_shared<ServeRequest>();
  // An unset variable in a script must not turn off tokens, or the saving of state, in silence.
  const auto add_file = [&app](const char* flag, std::string& path, const char* help) {
    return app.add_option(flag, path, help)->type_name("FILE")->check([](const std::string& value) {
      return value.empty() ? "the path is empty" : "";
    });
  };

  app.option_defaults()->group("Server");
  app.add_option("--listen", request->address, "By default 127.0.0.1:7787")
      ->type_name("[HOST:]PORT");
  add_unlisted_spelling(app, "--state",
                        add_file("--state-file", request->state_path,
                                 "Its SQLite file; by default gputally-serve.db"));
  add_file("--signing-key-path", request->signing_key_path, "Ask for tokens with the scope `tune`");
  CLI::Option* certificate =
      add_file("--tls-cert-path", request->certificate_path, "Serve HTTPS with this certificate");
  CLI::Option* key = add_file("--tls-key-path", request->tls_key_path, "Its key. Both are in PEM");
  certificate->needs(key);
  key->needs(certificate);

  app.option_defaults()->group("Pipelines");
  CLI::Option* plan = add_file("--plan", request->plan_path, "Serve this plan, ours or Perseus's");
  CLI::Option* profile =
      add_file("--profile", request->profile_path, "Serve a plan from this profile")
          ->excludes(plan);
  const PipelineFlags flags(app, request->options);
  profile->needs(flags.microbatches);
  for (CLI::Option* flag : {flags.microbatches, flags.blocking_power, flags.schedule, flags.chunks})
    flag->needs(profile);
  add_duration(app, "--idle-time", request->idle_s,
               "Forget a job after so many idle seconds; by default a week", 1);
  app.callback([request, &action] { action = [request] { run_serve(*request); }; });
}

}  // namespace gputally
