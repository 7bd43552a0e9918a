#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace gputally::profile {

enum class Secret : std::uint8_t { kUser, kHost };

/// Takes people, machines and folders out of free text. Show it every text first, since a name
/// that one gives away may stand bare in another.
class Redactor {
 public:
  /// A host's name counts with and without its domain. Names that tell nothing, such as `root`
  /// and `localhost`, are not learnt.
  void learn(Secret secret, std::string_view name);
  /// Learns the value of a setting or variable, if its key is the likes of `USER` or `host_name`.
  void learn_setting(std::string_view key, std::string_view value);
  /// Learns the owners of the home folders that `text` mentions.
  void learn_from_paths(std::string_view text);

  /// From now on, leaves those learnt names alone that occur in `text` outside its paths: a user
  /// called `max` must not rename the kernel `max_pool`.
  void spare_names_in(std::string_view text);
  [[nodiscard]] const std::set<std::string>& spared() const { return spared_; }

  /// Each learnt name becomes `user` or `host`, and an absolute path loses its folders: all of
  /// them, or those down to `site-packages`.
  [[nodiscard]] std::string redact(std::string_view text) const;

 private:
  std::map<std::string, Secret, std::less<>> names_;
  std::set<std::string> spared_;
};

}  // namespace gputally::profile
