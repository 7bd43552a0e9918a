#include "service/daemon/command.hpp"

#include <utility>

#include <fcntl.h>
#include <sys/file.h>

#include "launch/descriptor.hpp"

namespace gputally::service::daemon {
namespace {

/// A command's input, which is empty. The lock rides on it, since that is a descriptor that even
/// sudo passes on.
class EmptyInput {
 public:
  explicit EmptyInput(const std::filesystem::path& witness)
      : file_(open(witness.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) {
    if (file_ && flock(file_.number(), LOCK_SH | LOCK_NB) == 0) return;
    file_ = launch::Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC));
  }
  EmptyInput(const EmptyInput&) = delete;
  EmptyInput& operator=(const EmptyInput&) = delete;
  /// Also for whatever the command has left running.
  ~EmptyInput() { flock(file_.number(), LOCK_UN); }

  [[nodiscard]] int number() const { return file_.number(); }

 private:
  launch::Descriptor file_;
};

}  // namespace

CommandResult run_command(std::vector<std::string> words, double timeout_s,
                          const std::filesystem::path& witness) {
  const EmptyInput input(witness);
  return launch::run_command(std::move(words), timeout_s, launch::Shield::kNone, input.number());
}

}  // namespace gputally::service::daemon
