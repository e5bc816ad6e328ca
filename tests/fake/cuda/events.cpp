#include "fake.hpp"

using namespace fake;

struct CUevent_st {
  unsigned flags = 0;
  std::shared_ptr<Marker> recorded;
};

static CUevent_st& event_of(CUevent event) {
  expect_live(event);
  return *event;
}

FAKE_CALL(cuEventCreate, 2000, CUevent* event, unsigned flags) {
  current_context();
  require(flags < 8 && flags != 4 && flags != 5);
  *event = new CUevent_st{flags};
  adopt(*event);
}

FAKE_CALL(cuEventDestroy, 4000, CUevent event) {
  retire(event);
  delete event;
}

FAKE_CALL(cuEventRecord, 2000, CUevent event, CUstream stream) {
  event_of(event).recorded = enqueue(stream_of(stream), [](Time) { return Duration{1000}; });
}

FAKE_CALL(cuEventQuery, 2000, CUevent event) {
  const auto& recorded = event_of(event).recorded;
  require(!recorded || recorded->passed(), CUDA_ERROR_NOT_READY);
}

FAKE_CALL(cuEventSynchronize, 2000, CUevent event) { wait_for(event_of(event).recorded); }

FAKE_CALL(cuEventElapsedTime, 2000, float* milliseconds, CUevent start, CUevent end) {
  for (CUevent event : {start, end}) {
    require(event_of(event).recorded && (event->flags & CU_EVENT_DISABLE_TIMING) == 0,
            CUDA_ERROR_INVALID_HANDLE);
  }
  require(start->recorded->passed() && end->recorded->passed(), CUDA_ERROR_NOT_READY);
  *milliseconds =
      std::chrono::duration<float, std::milli>{*end->recorded->at - *start->recorded->at}.count();
}

FAKE_CALL(cuStreamWaitEvent, 3020, CUstream stream, CUevent event, unsigned flags) {
  require(flags == 0);
  CUstream_st& waiter = stream_of(stream);
  if (machine().is_set("ignore", "cuStreamWaitEvent", waiter.context->gpu)) return;
  enqueue(waiter, [](Time) { return Duration{}; }, event_of(event).recorded);
}
