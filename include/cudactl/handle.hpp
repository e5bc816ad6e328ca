#pragma once

#include <utility>

namespace cudactl::detail {

struct Api;

/// Owns a driver handle: moves, never copies, and releases it without throwing.
template <typename Native>
class Handle {
 public:
  using Release = void (*)(const Api&, Native);

  Handle(const Api& api, Native native, Release release) noexcept
      : api_{&api}, native_{native}, release_{release} {}
  Handle(Handle&& other) noexcept
      : api_{other.api_},
        native_{std::exchange(other.native_, Native{})},
        release_{other.release_} {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(api_, other.api_);
    std::swap(native_, other.native_);
    std::swap(release_, other.release_);
    return *this;
  }
  ~Handle() {
    if (native_ != Native{}) release_(*api_, native_);
  }

  Native get() const noexcept { return native_; }
  const Api& api() const noexcept { return *api_; }

 private:
  const Api* api_;
  Native native_;
  Release release_;
};

}  // namespace cudactl::detail
