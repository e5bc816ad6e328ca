#pragma once

#include <cuda.h>

#include <functional>

#include "cudactl/stream.hpp"

namespace cudactl {

/// Owns an executable graph: work that is recorded once and then launched with one call.
class Graph {
 public:
  /// Records what `queue` puts on the stream, without running it. The legacy stream cannot be
  /// recorded. The stream is usable again afterwards, even if `queue` throws.
  Graph(const StreamRef& stream, const std::function<void()>& queue);

  void launch(const StreamRef& stream) const;

  CUgraphExec get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<CUgraphExec> handle_;
};

}  // namespace cudactl
