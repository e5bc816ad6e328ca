#include "cudactl/graph.hpp"

#include "cuda/api.hpp"

namespace cudactl {
namespace {

using Recording = detail::Handle<CUgraph>;

void destroy(const detail::Api& api, CUgraph graph) { api.cuGraphDestroy.attempt(graph); }

Recording capture(const StreamRef& stream, const std::function<void()>& queue) {
  const detail::Api& api = stream.context().api();
  CUgraph graph = nullptr;
  api.cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try {
    queue();
  } catch (...) {
    api.cuStreamEndCapture.attempt(stream.get(), &graph);
    if (graph != nullptr) destroy(api, graph);
    throw;
  }
  api.cuStreamEndCapture(stream.get(), &graph);
  return {api, graph, destroy};
}

detail::Handle<CUgraphExec> instantiate(const Context& context, const Recording& recording) {
  const CurrentContext current{context};
  CUgraphExec graph = nullptr;
  context.api().cuGraphInstantiateWithFlags(&graph, recording.get(), 0);
  return {context.api(), graph,
          [](const detail::Api& api, CUgraphExec owned) { api.cuGraphExecDestroy.attempt(owned); }};
}

}  // namespace

Graph::Graph(const StreamRef& stream, const std::function<void()>& queue)
    : handle_{instantiate(stream.context(), capture(stream, queue))} {}

void Graph::launch(const StreamRef& stream) const {
  handle_.api().cuGraphLaunch(get(), stream.get());
}

}  // namespace cudactl
