#include "service/http/http_server.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <list>
#include <map>
#include <thread>
#include <tuple>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <sys/resource.h>

#include "base/quiet_thread.hpp"
#include "base/system.hpp"
#include "service/http/connection.hpp"

namespace gputally::service {
namespace {

namespace asio = boost::asio;
using Fault = boost::system::error_code;
using Descriptor = asio::posix::stream_descriptor;

/// Leaves descriptors for the files that the routes need.
std::size_t affordable_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return descriptors.rlim_cur / 4 * 3;
}

std::string key_of(const Peer& peer) {
  return peer.credentials ? std::to_string(peer.credentials->uid) : peer.address;
}

}  // namespace

/// Tells when a descriptor that another owns is ready, or a time has come. Its end cancels that.
class Alarms {  // NOLINT(misc-use-internal-linkage): the listener holds it
 public:
  Alarms(asio::io_context& context, int descriptor, std::function<void()> ring)
      : descriptor_(context, descriptor), timer_(context), ring_(std::move(ring)) {}
  Alarms(const Alarms&) = delete;
  Alarms& operator=(const Alarms&) = delete;
  ~Alarms() { descriptor_.release(); }

  void on_input() { await(Descriptor::wait_read, state_->awaits_input); }
  void on_room() { await(Descriptor::wait_write, state_->awaits_room); }

  /// It may ring earlier, for an earlier wish.
  void at(double time_s) {
    if (state_->awaits_time && due_s_ <= time_s) return;
    due_s_ = time_s;
    timer_.expires_after(std::chrono::ceil<asio::steady_timer::duration>(
        std::chrono::duration<double>(time_s - monotonic_s())));
    timer_.async_wait(clearing(state_->awaits_time));
  }

 private:
  struct State {
    bool awaits_input = false;
    bool awaits_room = false;
    bool awaits_time = false;
  };

  void await(Descriptor::wait_type what, bool& is_awaited) {
    if (!is_awaited) descriptor_.async_wait(what, clearing(is_awaited));
  }

  std::function<void(Fault)> clearing(bool& is_awaited) {
    is_awaited = true;
    return [&is_awaited, state = std::weak_ptr(state_), ring = ring_](Fault fault) {
      if (state.expired() || fault == asio::error::operation_aborted) return;
      is_awaited = false;
      ring();
    };
  }

  Descriptor descriptor_;
  asio::steady_timer timer_;
  std::function<void()> ring_;
  double due_s_ = 0;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// NOLINTBEGIN(misc-no-recursion): each step only schedules the next

/// Admits connections, and gives each its turns.
class HttpServer::Listener {
 public:
  Listener(const Listening& listening, std::vector<Route> routes, ServerLimits limits)
      : service_{.routes = std::move(routes), .limits = limits} {
    service_.limits.connections = std::min(limits.connections, affordable_connections());
    if (listening.tcp) {
      TlsContext tls = listening.tls ? load_tls(*listening.tls) : nullptr;
      address_ = *listening.tcp;
      open(listen_on(address_), std::move(tls));
    }
    if (listening.socket) {
      open(listen_on(*listening.socket), nullptr);
      socket_file_.emplace(listening.socket->path);
    }
    thread_ = quiet_thread([this] {
      context_.run();
      for (auto& [id, client] : clients_) client.connection->flush();
      clients_.clear();
    });
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    context_.stop();
    thread_.join();
  }

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] Load load() const {
    return {.connections = client_count_, .streams = service_.streams};
  }

 private:
  struct Door {
    Socket socket;
    TlsContext tls;
    std::unique_ptr<Alarms> alarms;
  };

  struct Client {
    std::unique_ptr<Connection> connection;
    std::unique_ptr<Alarms> alarms;
    /// So that however often it is woken, it has one place in the queue.
    std::shared_ptr<std::atomic<bool>> is_queued = std::make_shared<std::atomic<bool>>();
    std::function<void()> wake;
    std::string peer;
  };
  using Id = std::uint64_t;

  void open(Socket socket, TlsContext tls) {
    Door& door = doors_.emplace_back(Door{.socket = std::move(socket), .tls = std::move(tls)});
    door.alarms =
        std::make_unique<Alarms>(context_, door.socket.number(), [this, &door] { accept(door); });
    door.alarms->on_input();
  }

  void accept(Door& door) {
    constexpr double kPauseS = 0.1;
    if (auto arrival = accept_from(door.socket)) {
      admit(*std::move(arrival), door.tls);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
      // Out of descriptors, most likely, and trying again at once would spin.
      door.alarms->at(monotonic_s() + kPauseS);
      return;
    }
    door.alarms->on_input();
  }

  void admit(Arrival arrival, const TlsContext& tls) {
    const std::string peer = key_of(arrival.peer);
    if (!make_room_for(peer)) return;
    auto& load = loads_[peer];
    if (!load) load = std::make_shared<PeerLoad>();
    const Id id = ++last_id_;
    Client& client = clients_[id];
    client.peer = peer;
    client.wake = [this, id, is_queued = client.is_queued] {
      if (is_queued->exchange(true)) return;
      asio::post(context_, [this, id, is_queued] {
        *is_queued = false;
        advance(id);
      });
    };
    client.connection =
        std::make_unique<Connection>(std::move(arrival), tls, service_, load, client.wake);
    client.alarms = std::make_unique<Alarms>(context_, client.connection->descriptor(),
                                             [this, id] { advance(id); });
    client_count_ = clients_.size();
    advance(id);
  }

  /// No peer takes a place from one that has fewer, so flooding hurts only the flooder.
  bool make_room_for(const std::string& peer) {
    const auto own = loads_.find(peer);
    const std::size_t held = own == loads_.end() ? 0 : own->second->connections;
    const bool has_its_share = held >= service_.limits.connections_per_peer;
    if (!has_its_share && clients_.size() < service_.limits.connections) return true;

    std::optional<std::tuple<std::size_t, bool, double, Id>> first_to_go;
    for (const auto& [id, client] : clients_) {
      const Connection& connection = *client.connection;
      const std::size_t theirs = connection.load().connections;
      const bool may_go = connection.is_idle() ? theirs >= held : theirs > held + 1;
      if (!may_go || (has_its_share && client.peer != peer)) continue;
      const std::tuple rank(theirs, connection.is_idle(), -connection.phase_began_s(), id);
      if (!first_to_go || rank > *first_to_go) first_to_go = rank;
    }
    if (first_to_go) drop(std::get<3>(*first_to_go));
    return first_to_go.has_value();
  }

  void advance(Id id) {
    const auto found = clients_.find(id);
    if (found == clients_.end()) return;
    const Client& client = found->second;
    const auto needs = client.connection->advance();
    if (!needs) {
      drop(id);
      return;
    }
    if (needs->turn) client.wake();
    if (needs->input) client.alarms->on_input();
    if (needs->room) client.alarms->on_room();
    if (needs->deadline_s) client.alarms->at(*needs->deadline_s);
  }

  void drop(Id id) {
    const Client& client = clients_.at(id);
    if (client.connection->load().connections == 1) loads_.erase(client.peer);
    clients_.erase(id);
    client_count_ = clients_.size();
  }

  Service service_;
  Address address_;
  asio::io_context context_{1};
  std::list<Door> doors_;
  std::optional<SocketFile> socket_file_;
  std::map<std::string, std::shared_ptr<PeerLoad>> loads_;
  std::map<Id, Client> clients_;
  Id last_id_ = 0;
  std::atomic<std::size_t> client_count_ = 0;
  std::thread thread_;
};
// NOLINTEND(misc-no-recursion)

void allow_many_descriptors() {
  constexpr rlim_t kPlenty = 65'536;
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
  descriptors.rlim_cur = std::max(descriptors.rlim_cur, std::min(descriptors.rlim_max, kPlenty));
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

HttpServer::HttpServer(const Listening& listening, std::vector<Route> routes, ServerLimits limits)
    : listener_(std::make_unique<Listener>(listening, std::move(routes), limits)) {}

HttpServer::~HttpServer() = default;

const Address& HttpServer::address() const { return listener_->address(); }

HttpServer::Load HttpServer::load() const { return listener_->load(); }

}  // namespace gputally::service
