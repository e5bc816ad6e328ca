#include "kernels/basic.hpp"

#include "cudactl/event.hpp"
#include "harness/testing.hpp"

using namespace cudactl;
using namespace std::chrono_literals;

TEST_CASE("work behind a gate waits until it opens") {
  test::use_fake_driver();
  const Driver driver;
  driver.init();
  const Context context{Device{driver, 0}};
  const kernels::Basic basic{context};
  const Stream stream{context};
  const PinnedBuffer words{context, sizeof(unsigned)};
  const Event start{context};
  const Event end{context};
  const kernels::Gate gate{basic};

  words.as<unsigned>()[0] = 7;
  gate.hold(stream, 60s);
  start.record(stream);
  basic.spin(stream, 2ms);
  end.record(stream);
  basic.scramble(stream, words, 1);
  CHECK_FALSE(stream.query());
  CHECK(words.as<unsigned>()[0] == 7);

  gate.open();
  stream.synchronize();
  CHECK_FALSE(gate.timed_out());
  CHECK(words.as<unsigned>()[0] == kernels::scramble(7, 1));
  CHECK(end.elapsed_since(start).count() == doctest::Approx(2).epsilon(0.01));

  gate.hold(stream, 1ms);
  stream.synchronize();
  CHECK(gate.timed_out());
}
