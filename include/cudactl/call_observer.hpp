#pragma once

namespace cudactl {

/// Told of every call into a driver library, so that one which never returns can be named.
class CallObserver {
 public:
  virtual ~CallObserver() = default;
  /// `name` is a string literal.
  virtual void call_begins(const char* name) noexcept = 0;
  virtual void call_ends() noexcept = 0;
};

/// Reports one call to an observer, which may be null, for the length of a scope.
class ObservedCall {
 public:
  ObservedCall(CallObserver* observer, const char* name) noexcept : observer_{observer} {
    if (observer_ != nullptr) observer_->call_begins(name);
  }
  ObservedCall(const ObservedCall&) = delete;
  ObservedCall& operator=(const ObservedCall&) = delete;
  ~ObservedCall() {
    if (observer_ != nullptr) observer_->call_ends();
  }

 private:
  CallObserver* observer_;
};

}  // namespace cudactl
