#include "commands/explain.hpp"

namespace cudactl {

Finding explain(const Invocation& /*invocation*/, const diagnosis::Attempt& attempt) {
  using Kind = diagnosis::Failure::Kind;
  const diagnosis::Failure& failure = attempt.failure.value();
  const char* id = "cuda.error";
  if (failure.kind == Kind::not_loaded) id = "driver.missing";
  if (failure.is_death()) id = failure.kind == Kind::hung ? "driver.hung" : "driver.crashed";
  return fail(id, "{}", failure.message)
      .on_device(attempt.device)
      .with_exit(failure.is_death() ? ExitStatus::driver_died : ExitStatus::cuda_unusable);
}

Finding explain(const worker::Refused& refusal) {
  return fail("cuda.error", "{}", refusal.what()).with_exit(ExitStatus::cuda_unusable);
}

}  // namespace cudactl
