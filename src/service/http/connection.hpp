#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/http/mailbox.hpp"
#include "service/http/transport.hpp"
#include "service/http/wire.hpp"

namespace gputally::service {

/// What the connections of one server share.
struct Service {
  std::vector<Route> routes;
  ServerLimits limits;
  std::atomic<std::size_t> streams = 0;
};

/// What the connections of one peer hold together.
struct PeerLoad {
  std::size_t connections = 0;
  /// Of requests that are not yet whole.
  std::size_t request_bytes = 0;
  std::atomic<std::size_t> streams = 0;
};

/// One client's requests and their answers, in order. It never waits, but says what for.
class Connection {
 public:
  /// `wake` asks for `advance`, and is called from any thread.
  Connection(Arrival arrival, const TlsContext& tls, Service& service,
             std::shared_ptr<PeerLoad> load, std::function<void()> wake);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// It is to be advanced again when any of these is met.
  struct Needs {
    bool input = false;
    bool room = false;
    /// It has more to do, once the others have had theirs.
    bool turn = false;
    std::optional<double> deadline_s;
  };

  /// Does a bounded amount of work. Nothing once the connection is over.
  std::optional<Needs> advance();
  /// Sends what is ready, if it leaves at once, and begins nothing.
  void flush();

  /// Whether it waits for its client, and not for a route.
  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] double phase_began_s() const { return phase_began_s_; }
  [[nodiscard]] const PeerLoad& load() const { return *load_; }
  [[nodiscard]] int descriptor() const { return transport_.descriptor(); }

 private:
  enum class Phase : std::uint8_t {
    kResting,  ///< Between requests.
    kReading,
    kAwaiting,
    kStreaming,
    kResponding,
    kDraining,  ///< Closing with bytes unread would reset the connection, and lose the answer.
    kOver,
  };

  void enter(Phase phase, double for_s);
  void run_out_of_time();
  void read();
  void take_input(std::string_view bytes);
  void hear_end_of_input();
  void parse();
  void forget_request();
  std::optional<Response> claim_stream();
  void collect();
  /// Tells the route, if it is still at work for this client.
  void abandon();
  void respond(const Response& response);
  void refuse(const Response& response);
  void write();
  /// False, with a note of what it waits for, unless bytes moved.
  bool has_moved(Transport::Outcome outcome);

  Transport transport_;
  Peer peer_;
  Service& service_;
  const ServerLimits& limits_;
  std::shared_ptr<PeerLoad> load_;
  std::function<void()> wake_;

  Phase phase_ = Phase::kReading;
  double phase_began_s_ = 0;
  Needs needs_;

  std::string input_;
  bool has_input_ended_ = false;
  std::optional<RequestReader> reader_;
  std::size_t request_bytes_ = 0;
  Manner manner_;

  std::shared_ptr<Mailbox> mailbox_;
  /// Set by the route's thread, with the mailbox locked.
  bool holds_stream_ = false;
  std::string output_;
  std::size_t written_bytes_ = 0;
};

}  // namespace gputally::service
