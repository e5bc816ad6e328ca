#include <cudactl/event.hpp>
#include <cudactl/memory.hpp>

#include <iostream>

int main() try {
  const cudactl::Driver driver;
  driver.init();
  const cudactl::Context context{cudactl::Device{driver, 0}};
  const cudactl::Stream stream{context, cudactl::StreamFlags::non_blocking, -100};
  std::cout << to_formatted_string(stream) << '\n';  // Shows the priority that was granted.

  const cudactl::DeviceBuffer buffer{context, 1 << 20};
  const cudactl::Event start{context};
  const cudactl::Event end{context};
  start.record(stream);
  fill(stream, buffer, 7);
  end.record(stream);
  end.synchronize();
  std::cout << "filled in " << end.elapsed_since(start).count() << " ms\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
