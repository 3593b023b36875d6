"""Times calls on the GPU, in turns, from a cold L2 cache and without the host's cost of launching."""

import contextlib
import ctypes
import os
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import problem
import torch
from problem import Call

FLUSH_BYTES = 256 << 20
TURN_SECONDS = 0.008
TURN_LAUNCHES = (2, 20)  # the least and the most
OVERHEAD_SECONDS = 50e-6  # the host's time for a flush and two events, with room to spare
CYCLES_PER_SECOND = 2e9
CAPTURE_RELAXED = 2
THREADS = min(16, os.cpu_count() or 1)


class Timer:
    def __init__(self, clean_l2: bool) -> None:
        junk = torch.zeros(FLUSH_BYTES // 4, device=problem.DEVICE)
        self.flush = junk.sum if clean_l2 else junk.zero_
        self.device_name = torch.cuda.get_device_name()
        self.flush()
        self.wait()

    def wait(self) -> None:
        torch.cuda.synchronize()

    def turn(self, call: Call, launches: int, host_seconds: float) -> list[float]:
        """The GPU first spins for as long as the host needs to queue the turn, so it never waits for a launch."""
        events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(launches)]
        torch.cuda._sleep(int(launches * (host_seconds + OVERHEAD_SECONDS) * CYCLES_PER_SECOND))
        for start, end in events:
            self.flush()
            start.record()
            call()
            end.record()
        self.wait()
        return [start.elapsed_time(end) / 1e3 for start, end in events]

    def plan_turn(self, call: Call) -> tuple[int, float]:
        start = time.perf_counter()
        call()
        host_seconds = min(time.perf_counter() - start, TURN_SECONDS)
        (seconds,) = self.turn(call, 1, host_seconds)
        least, most = TURN_LAUNCHES
        return max(least, min(most, int(TURN_SECONDS / max(seconds, host_seconds)))), host_seconds

    def medians(self, calls: Sequence[Call], rounds: int, announce: Callable[[int], None]) -> list[float]:
        plans: dict[int, tuple[int, float]] = {}
        samples: list[list[float]] = [[] for _ in calls]
        for first in range(rounds):
            for place in range(len(calls)):
                index = (first + place) % len(calls)
                announce(index)
                if index not in plans:
                    plans[index] = self.plan_turn(calls[index])
                samples[index] += self.turn(calls[index], *plans[index])
        return [statistics.median(it) for it in samples]

    def preload(self, calls: Sequence[Call], progress: Callable[[], None]) -> None:
        """Has the driver compile the calls' kernels on all cores. Each is captured and thrown away, so none runs."""
        driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        driver.cuCtxGetCurrent(ctypes.byref(context))

        own = threading.local()

        def start_thread() -> None:
            driver.cuCtxSetCurrent(context)
            own.stream = torch.cuda.Stream()  # PyTorch has few, and hands them out again while they are in use

        def load(call: Call) -> None:
            stream = own.stream
            handle, graph = ctypes.c_void_p(stream.cuda_stream), ctypes.c_void_p()
            if driver.cuStreamBeginCapture_v2(handle, CAPTURE_RELAXED):
                return
            with contextlib.suppress(Exception), torch.cuda.stream(stream):  # its real launch will report it
                call()
            if not driver.cuStreamEndCapture(handle, ctypes.byref(graph)):
                driver.cuGraphDestroy(graph)

        self.wait()
        with ThreadPoolExecutor(THREADS, initializer=start_thread) as pool:
            for _ in pool.map(load, calls):
                progress()
