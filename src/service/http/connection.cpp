#include "service/http/connection.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.hpp"
#include "base/system.hpp"
#include "service/http/routes.hpp"

namespace gputally::service {
namespace {

constexpr std::size_t kReadBytes = 16'384;
/// A peer may be in the middle of sending so many of the largest bodies, besides its small ones.
constexpr std::size_t kBodiesPerPeer = 4;
/// Tools such as `nc` close their half once they have asked, which looks like a client that has
/// gone. An answer that comes this soon still reaches them.
constexpr double kHalfClosedS = 1;
constexpr double kDrainS = 2;
constexpr double kNoLimit = 0;

Response come_back_later(int status, std::string_view text) {
  Response response = json_error(status, text);
  response.headers = {{"Retry-After", "1"}};
  return response;
}

bool take_place(std::atomic<std::size_t>& taken, std::size_t places) {
  std::size_t seen = taken;
  while (seen < places) {
    if (taken.compare_exchange_weak(seen, seen + 1)) return true;
  }
  return false;
}

}  // namespace

Connection::Connection(Arrival arrival, const TlsContext& tls, Service& service,
                       std::shared_ptr<PeerLoad> load, std::function<void()> wake)
    : transport_(std::move(arrival.socket), tls),
      peer_(std::move(arrival.peer)),
      service_(service),
      limits_(service.limits),
      load_(std::move(load)),
      wake_(std::move(wake)) {
  ++load_->connections;
  enter(Phase::kReading, limits_.timeout_s);
}

Connection::~Connection() {
  abandon();
  forget_request();
  --load_->connections;
  if (!holds_stream_) return;
  --load_->streams;
  --service_.streams;
}

std::optional<Connection::Needs> Connection::advance() {
  needs_ = {.deadline_s = needs_.deadline_s};
  if (needs_.deadline_s && monotonic_s() >= *needs_.deadline_s) run_out_of_time();
  if (phase_ != Phase::kOver && phase_ != Phase::kResponding) read();
  if (phase_ == Phase::kReading) parse();
  flush();
  return phase_ == Phase::kOver ? std::nullopt : std::optional(needs_);
}

void Connection::flush() {
  if (phase_ == Phase::kAwaiting || phase_ == Phase::kStreaming) collect();
  if (phase_ != Phase::kOver) write();
}

void Connection::abandon() {
  if (mailbox_) std::exchange(mailbox_, nullptr)->detach();
}

bool Connection::is_idle() const {
  return phase_ != Phase::kAwaiting && phase_ != Phase::kStreaming;
}

void Connection::enter(Phase phase, double for_s) {
  phase_ = phase;
  phase_began_s_ = monotonic_s();
  needs_.deadline_s = for_s > 0 ? std::optional(phase_began_s_ + for_s) : std::nullopt;
}

void Connection::run_out_of_time() {
  if (phase_ != Phase::kAwaiting) {
    phase_ = Phase::kOver;
    return;
  }
  collect();
  if (phase_ == Phase::kAwaiting) respond(json_error(504, "The answer took too long."));
}

void Connection::read() {
  // Reading on while a route works is how a client's leaving is seen.
  const bool has_enough = phase_ == Phase::kAwaiting && input_.size() > limits_.header_bytes;
  // A client that sends requests without waiting must not have them pile up here.
  const bool has_backlog = phase_ == Phase::kReading && !reader_ && !input_.empty();
  if (has_enough || has_backlog) {
    needs_.turn = has_backlog;
    return;
  }
  if (has_input_ended_) {
    if (phase_ != Phase::kAwaiting) phase_ = Phase::kOver;
    return;
  }
  std::array<char, kReadBytes> bytes;
  const Transport::Step step = transport_.read(bytes);
  if (step.outcome == Transport::Outcome::kFinished) {
    hear_end_of_input();
  } else if (has_moved(step.outcome)) {
    take_input({bytes.data(), step.bytes});
    needs_.turn = true;
  }
}

void Connection::take_input(std::string_view bytes) {
  if (phase_ == Phase::kStreaming || phase_ == Phase::kDraining) return;
  if (phase_ == Phase::kResting) enter(Phase::kReading, limits_.timeout_s);
  input_ += bytes;
  if (phase_ != Phase::kReading) return;
  request_bytes_ += bytes.size();
  load_->request_bytes += bytes.size();
}

void Connection::hear_end_of_input() {
  has_input_ended_ = true;
  if (phase_ == Phase::kAwaiting && !transport_.has_hung_up())
    enter(Phase::kAwaiting, kHalfClosedS);
  else
    phase_ = Phase::kOver;
}

void Connection::parse() {
  if (input_.empty()) return;
  if (!reader_) reader_.emplace(limits_);
  RequestReader::Progress progress{};
  try {
    progress = reader_->take_from(input_);
  } catch (const HttpError& error) {
    refuse(error.response());
    return;
  }
  if (progress == RequestReader::Progress::kAwaitsLeave) output_ += kLeaveToContinue;
  if (progress != RequestReader::Progress::kWhole) {
    if (load_->request_bytes > (kBodiesPerPeer * limits_.body_bytes) + limits::kMiB)
      refuse(come_back_later(429, "You are sending too many large requests at once."));
    return;
  }
  manner_ = reader_->manner();
  Request request = reader_->release();
  request.peer = peer_;
  forget_request();
  enter(Phase::kAwaiting, kNoLimit);
  if (has_input_ended_) hear_end_of_input();
  mailbox_ = std::make_shared<Mailbox>(
      Mailbox::Hooks{.wake = wake_, .claim_stream = [this] { return claim_stream(); }},
      limits_.stream_bytes);
  dispatch(service_.routes, std::move(request), Mailbox::reply_to(mailbox_));
}

void Connection::forget_request() {
  reader_.reset();
  load_->request_bytes -= std::exchange(request_bytes_, 0);
}

std::optional<Response> Connection::claim_stream() {
  if (!take_place(load_->streams, limits_.streams_per_peer))
    return come_back_later(429, "You have too many streams open. Close one.");
  holds_stream_ = take_place(service_.streams, limits_.streams);
  if (holds_stream_) return std::nullopt;
  --load_->streams;
  return come_back_later(503, "The server has too many streams open.");
}

void Connection::collect() {
  using State = Mailbox::State;
  // Events wait in the mailbox, which bounds them, until the earlier ones have left.
  if (phase_ == Phase::kStreaming && !output_.empty() && mailbox_->state() != State::kOverrun)
    return;
  const Mailbox::Mail mail = mailbox_->collect();
  if (mail.state == State::kOwed) return;
  if (mail.response) {
    respond(*mail.response);
    return;
  }
  if (mail.state == State::kOverrun) {
    phase_ = Phase::kOver;
    return;
  }
  if (phase_ == Phase::kAwaiting) {
    transport_.hold_little();
    manner_.keeps_alive = false;
    output_ += stream_opening(manner_);
    enter(Phase::kStreaming, kNoLimit);
  }
  if (!mail.events.empty()) output_ += stream_part(mail.events, manner_);
  if (mail.state == State::kStreamClosed || !manner_.wants_body || has_input_ended_) {
    output_ += stream_part("", manner_);
    abandon();
    enter(Phase::kResponding, limits_.timeout_s);
  }
}

void Connection::respond(const Response& response) {
  abandon();
  output_ += bytes_of(response, manner_);
  enter(Phase::kResponding, limits_.timeout_s);
}

void Connection::refuse(const Response& response) {
  forget_request();
  manner_ = {};
  respond(response);
}

void Connection::write() {
  while (written_bytes_ < output_.size()) {
    const auto step = transport_.write(std::string_view(output_).substr(written_bytes_));
    written_bytes_ += step.bytes;
    if (has_moved(step.outcome)) continue;
    if (phase_ == Phase::kStreaming && !needs_.deadline_s) enter(phase_, limits_.timeout_s);
    return;
  }
  // Assigning an empty string would keep the memory of the largest answer.
  std::string().swap(output_);
  written_bytes_ = 0;
  if (phase_ == Phase::kStreaming && needs_.deadline_s) {
    enter(phase_, kNoLimit);
    needs_.turn = true;
  }
  if (phase_ != Phase::kResponding) return;
  needs_.turn = true;
  if (!manner_.keeps_alive) {
    transport_.finish_writing();
    enter(Phase::kDraining, std::min(kDrainS, limits_.timeout_s));
  } else if (input_.empty()) {
    enter(Phase::kResting, limits_.idle_s);
  } else {
    enter(Phase::kReading, limits_.timeout_s);
  }
}

bool Connection::has_moved(Transport::Outcome outcome) {
  using enum Transport::Outcome;
  needs_.input |= outcome == kAwaitsInput;
  needs_.room |= outcome == kAwaitsRoom;
  if (outcome == kFinished || outcome == kBroken) phase_ = Phase::kOver;
  return outcome == kMoved;
}

}  // namespace gputally::service
