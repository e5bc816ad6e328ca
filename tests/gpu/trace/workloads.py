"""Usage: workloads.py NAME... Runs Python workloads for the tests of `run --trace`.

Each prints a result that tracing must not change. With `profiled` first, torch.profiler's count
of each kernel's launches follows as JSON. A mistake is on the line that is marked with its id.
"""

import collections
import ctypes
import hashlib
import json
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def torch_module() -> Any:
    torch = import_module("torch")
    torch.manual_seed(1)
    torch.backends.cudnn.deterministic = True
    return torch


def train(steps: int = 200) -> Any:
    """An ordinary loop, with the habits of every tutorial: `.to()` and `.item()` at each step."""
    torch = torch_module()
    nn = torch.nn
    layers = [nn.Conv2d(1, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU()]
    model = nn.Sequential(*layers, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(9216, 10)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    data = torch.utils.data.TensorDataset(
        torch.randn(64 * steps, 1, 28, 28), torch.randint(10, (64 * steps,))
    )
    total = 0.0
    for images, labels in torch.utils.data.DataLoader(data, batch_size=64, num_workers=2):
        loss = nn.functional.cross_entropy(model(images.to("cuda")), labels.to("cuda"))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total


def step() -> Any:
    return train(2)


def fft() -> Any:
    torch = torch_module()
    return torch.fft.fft2(torch.randn(300, 500, device="cuda")).tolist()


def solver() -> Any:
    torch = torch_module()
    matrix = torch.randn(200, 200, device="cuda")
    return [torch.linalg.svdvals(matrix).tolist(), torch.linalg.inv(matrix).tolist()]


def triton() -> Any:
    torch = torch_module()
    compiler = import_module("triton")
    globals()["tl"] = tl = import_module("triton.language")

    def double(values):  # type: ignore[no-untyped-def]  # Triton reads the annotations.
        at = values + tl.arange(0, 128)
        tl.store(at, tl.load(at) * 2)

    values = torch.randn(128, device="cuda")
    kernel = compiler.jit(double)
    for _ in range(2):
        kernel[(1,)](values)
    return values.tolist()


def graph() -> Any:
    torch = torch_module()
    values = torch.ones(8, device="cuda")
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        values.mul_(2).add_(1)
    for _ in range(5):
        captured.replay()
    return values.tolist()


def jax() -> Any:
    module = import_module("jax")
    values = module.random.normal(module.random.key(1), (64, 64))
    change = module.jit(lambda each: module.numpy.tanh(each * 2 + 1))
    for _ in range(100):
        values = change(values)
    return values.tolist()


def cupy() -> Any:
    module = import_module("cupy")
    values = module.arange(4096, dtype="float32").reshape(64, 64)
    return module.sort(module.sin(values) @ values).tolist()


def sync(fixed: bool = False) -> Any:
    torch = torch_module()
    values = torch.ones(8, device="cuda")
    total = 0
    for _ in range(5000):
        total += values.sum() if fixed else values.sum().item()  # trace.sync
    return float(total)


def pageable(fixed: bool = False) -> Any:
    torch = torch_module()
    batch = torch.ones(4 << 20, pin_memory=fixed)
    for _ in range(100):
        total = batch.to("cuda", non_blocking=True).sum()  # trace.pageable
    return total.item()


def allocation(fixed: bool = False) -> Any:
    torch = torch_module()
    for _ in range(2000):  # A cost is reported only from 1% of the whole run.
        total = torch.ones(16 << 20, device="cuda").sum()  # trace.allocation
        if not fixed:
            torch.cuda.empty_cache()
    return total.item()


def event(fixed: bool = False) -> Any:
    torch = torch_module()
    values = torch.ones(8, device="cuda")
    done, side = torch.cuda.Event(enable_timing=not fixed), torch.cuda.Stream()
    for _ in range(50000):
        values.add_(1)
        done.record()  # trace.event
        side.wait_event(done)
    return values.tolist()


def failed_call(fixed: bool = False) -> Any:
    torch = torch_module()
    try:
        torch.empty(1 << (20 if fixed else 40), device="cuda")  # trace.failed-call
    except torch.OutOfMemoryError:
        return "ignored"
    return "allocated"


def default_stream(fixed: bool = False) -> Any:
    """PyTorch's own streams never block, but one that an extension has made may."""
    torch = torch_module()
    values, others = torch.ones(1 << 20, device="cuda"), torch.ones(1 << 20, device="cuda")
    handle = ctypes.c_void_p()
    ctypes.CDLL("libcuda.so.1").cuStreamCreate(ctypes.byref(handle), int(fixed))
    side = torch.cuda.ExternalStream(handle.value)
    for _ in range(100):
        with torch.cuda.stream(side):
            others.add_(1)
        values.add_(1)  # trace.default-stream
    torch.cuda.synchronize()
    return values[0].item()


def run(names: list[str]) -> None:
    for name in names:
        work: Callable[..., Any] = globals()[name.removesuffix("-fixed").replace("-", "_")]
        result = work(True) if name.endswith("-fixed") else work()
        print(name, hashlib.sha256(repr(result).encode()).hexdigest()[:16])


def run_profiled(names: list[str]) -> None:
    profiler = torch_module().profiler
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
        run(names)
    kernels = collections.Counter(
        each.name
        for each in profile.events()
        if each.device_type.name == "CUDA" and not each.name.startswith(("Memcpy", "Memset"))
    )
    print(json.dumps(kernels))


if __name__ == "__main__":
    if sys.argv[1] == "profiled":
        run_profiled(sys.argv[2:])
    else:
        run(sys.argv[1:])
