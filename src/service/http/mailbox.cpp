#include "service/http/mailbox.hpp"

#include <utility>

#include "service/http/routes.hpp"

namespace gputally::service {

/// What the handles to one answer share.
class Exchange {
 public:
  explicit Exchange(std::shared_ptr<Mailbox> box) : mailbox(std::move(box)) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    if (mailbox->state() == Mailbox::State::kOwed) mailbox->answer(own_fault());
    mailbox->close_stream();
  }

  std::shared_ptr<Mailbox> mailbox;
};

Reply Mailbox::reply_to(std::shared_ptr<Mailbox> mailbox) {
  return Reply(std::make_shared<Exchange>(std::move(mailbox)));
}

bool Mailbox::answer(Response response) {
  const std::scoped_lock lock(mutex_);
  if (mail_.state != State::kOwed) return false;
  mail_ = {.state = State::kAnswered, .response = std::move(response)};
  hooks_.wake();
  return true;
}

void Mailbox::open_stream() {
  const std::scoped_lock lock(mutex_);
  if (mail_.state != State::kOwed) return;
  mail_.response = hooks_.claim_stream();
  mail_.state = mail_.response ? State::kAnswered : State::kStreaming;
  hooks_.wake();
}

bool Mailbox::add_event(std::string_view data) {
  const std::scoped_lock lock(mutex_);
  if (mail_.state != State::kStreaming) return false;
  std::string& events = mail_.events;
  if (events.size() > most_event_bytes_) {
    mail_ = {.state = State::kOverrun};
    hooks_.wake();
    return false;
  }
  if (events.empty()) hooks_.wake();
  events += "data: ";
  for (const char c : data) {
    if (c == '\n')
      events += "\ndata: ";
    else if (c != '\r')
      events += c;
  }
  events += "\n\n";
  return true;
}

void Mailbox::close_stream() {
  const std::scoped_lock lock(mutex_);
  if (mail_.state != State::kStreaming) return;
  mail_.state = State::kStreamClosed;
  hooks_.wake();
}

Mailbox::State Mailbox::state() const {
  const std::scoped_lock lock(mutex_);
  return mail_.state;
}

Mailbox::Mail Mailbox::collect() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(mail_, {.state = mail_.state});
}

void Mailbox::detach() {
  const std::scoped_lock lock(mutex_);
  if (mail_.state != State::kAnswered && mail_.state != State::kStreamClosed)
    mail_ = {.state = State::kAbandoned};
}

bool Reply::send(Response response) const {
  return exchange_->mailbox->answer(std::move(response));
}

EventStream Reply::open_stream() const {
  exchange_->mailbox->open_stream();
  return EventStream(exchange_);
}

bool Reply::is_abandoned() const {
  return exchange_->mailbox->state() == Mailbox::State::kAbandoned;
}

bool EventStream::send(std::string_view data) const { return exchange_->mailbox->add_event(data); }

bool EventStream::is_open() const {
  return exchange_->mailbox->state() == Mailbox::State::kStreaming;
}

}  // namespace gputally::service
