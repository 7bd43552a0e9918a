#include "ingest/samples/crew/crew.hpp"

#include <memory>

#include "bindings/analysis/analysis.hpp"
#include "bindings/analysis/cluster.hpp"

// python/gputally/_cluster/crew.py has the other side.
namespace gputally::bindings {
namespace {

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(std::string_view message) { return nb::bytes(message.data(), message.size()); }

/// It only borrows the Python object, so that it can be dropped without the GIL.
class PythonCrew : public Crew {
 public:
  explicit PythonCrew(nb::handle crew) : crew_(crew) {}

  std::vector<double> cuts_for(std::uint64_t bytes, std::uint64_t row_bytes) override {
    std::vector<double> fractions;
    with_gil([&] {
      for (const nb::handle fraction : ask("cuts_for", nb::int_(bytes), nb::int_(row_bytes)))
        fractions.push_back(nb::cast<double>(fraction));
    });
    return fractions;
  }

  void brief(std::string_view message) override {
    with_gil([&] { ask("brief", bytes_of(message)); });
  }

  Ticket submit(std::string_view task) override {
    Ticket ticket = 0;
    with_gil([&] { ticket = nb::cast<Ticket>(ask("submit", bytes_of(task))); });
    return ticket;
  }

  std::optional<std::string> collect(Ticket ticket) override {
    std::optional<std::string> message;
    with_gil([&] {
      const nb::object answer = ask("collect", nb::int_(ticket));
      if (!answer.is_none()) message = view_of(nb::cast<nb::bytes>(answer));
    });
    return message;
  }

  void cancel(Ticket ticket) override {
    with_gil([&] { ask("cancel", nb::int_(ticket)); });
  }

  void note_slow_path(std::string_view name, std::string_view reason,
                      std::string_view remedy) override {
    with_gil([&] { ask("note_slow_path", text_of(name), text_of(reason), text_of(remedy)); });
  }

 private:
  template <typename... Arguments>
  nb::object ask(const char* method, const Arguments&... arguments) {
    return call(nb::getattr(crew_, method), arguments...);
  }

  nb::handle crew_;
};

}  // namespace

void bind_crew(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "employ",
      [](ParsedRequest& request, nb::handle crew) {
        request.report.cluster.crew = std::make_shared<PythonCrew>(crew);
      },
      "request"_a, "crew"_a, nb::keep_alive<1, 2>());
  module.def(
      "sum_up_share",
      [](const nb::bytes& brief, const nb::bytes& task) {
        const std::pair messages(view_of(brief), view_of(task));
        return bytes_of(without_gil([&] { return sum_up_share(messages.first, messages.second); }));
      },
      "brief"_a, "task"_a);
}

}  // namespace gputally::bindings
