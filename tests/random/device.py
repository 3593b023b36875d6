"""Compiles and runs a case through libtl, in a process of its own so that a crash or a hang is only a finding."""

import ctypes as c
import itertools
import multiprocessing
import random
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from elements import S64, TYPES, load_bits, store_bits
from schedules import PERHAPS_IDLE, SOURCE_NEEDS

COMPILE_ERROR, SCALAR_RANK, MAX_RANK, GUARD_BYTES = 2, -1, 8, 256
COMMENT = re.compile(rb"(?m)^//.*\n")


class Error(c.Structure):
    _fields_ = [("kind", c.c_int), ("message", c.c_char_p)]


class Source(c.Structure):
    _fields_ = [
        ("path", c.c_char_p),
        ("text", c.c_char_p),
        ("defines", c.c_void_p),
        ("define_count", c.c_int),
        ("arch", c.c_char_p),
    ]


class Argument(c.Structure):
    _fields_ = [
        ("type", c.c_int),
        ("rank", c.c_int),
        ("data", c.c_int64),
        ("shape", c.c_int64 * MAX_RANK),
        ("strides", c.c_int64 * MAX_RANK),
    ]


class Entry(c.Structure):
    _fields_ = [("name", c.c_char_p), ("schedule", c.c_char_p)]


class Estimate(c.Structure):
    _fields_ = [("applies", c.c_bool), ("chosen", c.c_bool), ("seconds", c.c_double)]


@dataclass
class Run:
    """One entry of a kernel, on one device."""

    device: str
    entry: str
    schedule: str
    knobs: set  # that are on, and have had an effect
    outputs: dict  # by name
    is_long: bool  # so that ptxas would take minutes, and is left out
    in_place: tuple  # the output and the input that shared memory, if any did


class Finding(Exception):
    """Its kind is one of refused, crash, hang, ptxas, fault and wrong."""

    def __init__(self, kind, message):
        super().__init__(kind, message)
        self.kind, self.message = kind, message


def type_code(type):
    return list(TYPES).index(type.name) + 1


class Placed:
    """A tensor at its pitch and offset, with all ones (a NaN, in any float type) round it and in its padding."""

    def __init__(self, parameter):
        self.parameter, type = parameter, parameter.type
        start = GUARD_BYTES + parameter.offset
        self.positions = 8 * start + type.bits * np.tensordot(parameter.strides, np.indices(parameter.shape), 1)
        size = (int(self.positions.max(initial=8 * start)) // 8 + 2 * GUARD_BYTES) // 8 * 8
        memory = np.full(size + GUARD_BYTES, 0xFF, np.uint8)
        self.bytes = memory[-memory.ctypes.data % GUARD_BYTES :][:size]
        store_bits(self.bytes, self.positions, type.bits, type.encode(parameter.elements()))
        address = self.bytes.ctypes.data + start
        self.argument = Argument(type_code(type), len(parameter.shape), address, parameter.shape, parameter.strides)

    def result(self):
        type = self.parameter.type
        bits = load_bits(self.bytes, self.positions, type.bits)
        store_bits(self.bytes, self.positions, type.bits, type.ones)
        if (self.bytes != 0xFF).any():
            raise Finding("wrong", f"the padding of {self.parameter.name} was written")
        return type.decode(bits)


def placed_arguments(case, in_place=()):
    """`in_place` may name an output, and an input whose memory it is to have."""
    given = [each for each in case.parameters if not each.is_scratch]
    placed = {each.name: Placed(each) for each in given if each.shape}
    if in_place:
        output, input = (placed[name] for name in in_place)
        output.bytes, output.argument.data = input.bytes, input.argument.data
    arguments = [
        placed[each.name].argument if each.shape else Argument(type_code(S64), SCALAR_RANK, each.value)
        for each in given
    ]
    return placed, (Argument * len(arguments))(*arguments)


def claimed_in_place(case, ptx):
    """The pairs of an output and an input that the header lets share memory, and that lie alike."""
    places = {each.name: (each.shape, each.strides, each.offset) for each in case.parameters}
    outputs = {each.name for each in case.parameters if each.role == "out "}  # an inout's first values would change
    claims = (line.split() for line in re.findall(r"(?m)^//   inplace (.*)", ptx.decode()))
    pairs = [(output, input) for output, *inputs in claims for input in inputs]
    return [(output, input) for output, input in pairs if output in outputs and places[output] == places[input]]


def assemble(ptx, arch):
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/k.ptx", "wb") as file:
            file.write(ptx)
        done = subprocess.run(
            ["ptxas", "-arch", arch, "k.ptx"], cwd=folder, capture_output=True, text=True, check=False
        )
    if done.returncode:
        raise Finding("ptxas", done.stderr)


class Library:
    def __init__(self, path):
        self.tl = c.CDLL(path)
        self.tl.tl_ptx.restype = self.tl.tl_warning_at.restype = c.c_char_p
        self.tl.tl_entry_at.restype = Entry

    def call(self, name, *arguments):
        function = getattr(self.tl, name)
        function.restype = c.POINTER(Error)
        if error := function(*arguments):
            finding = Finding("refused" if error[0].kind == COMPILE_ERROR else "fault", error[0].message.decode())
            self.tl.tl_error_free(error)
            raise finding

    def launch(self, function, kernel, case, in_place=()):
        placed, arguments = placed_arguments(case, in_place)
        self.call(function, kernel, arguments, len(arguments), None)
        return {name: each.result() for name, each in placed.items() if each.parameter.is_output}

    def compile(self, case):
        module, source = c.c_void_p(), Source(b"case.tl", case.text.encode(), None, 0, case.arch.encode())
        self.call("tl_compile", c.byref(source), c.byref(module))
        ptx = self.tl.tl_ptx(module)
        warnings = itertools.takewhile(bool, (self.tl.tl_warning_at(module, i) for i in itertools.count()))
        is_long = any(b"may take minutes to compile" in warning for warning in warnings)
        if case.multiprocessors:  # so few that a persistent block has several tiles, even on a large GPU
            self.tl.tl_free(module)
            ptx = COMMENT.sub(lambda line: line[0].replace(b"sm_count", case.multiprocessors.encode()), ptx)
            self.call("tl_load", ptx, c.byref(module))
        return module, ptx, is_long

    def idle_knobs(self, case, ptx):
        """The knobs that are on but do nothing: the code is the same without them."""
        idle = set()
        for knob, off in PERHAPS_IDLE.items():
            if re.search(rf'schedule\(".*\b{knob}='.encode(), ptx):
                if SOURCE_NEEDS.get(knob, "") not in case.text:
                    idle.add(knob)
                    continue
                with suppress(Finding):
                    module, other, _ = self.compile(case.scheduled(case.schedule | {knob: off}))
                    self.tl.tl_free(module)
                    idle |= {knob} if COMMENT.sub(b"", other) == COMMENT.sub(b"", ptx) else set()
        return idle if b".multicast" in ptx else idle | {"multicast", "multicast_axis"}

    def some_entries(self, kernel, case, most):
        """The numbers of entries that take the case's arguments. All are as likely as the one that a launch picks."""
        _placed, arguments = placed_arguments(case)
        estimates = (Estimate * self.tl.tl_entry_count(kernel))()
        self.call("tl_estimate", kernel, arguments, len(arguments), None, estimates)
        numbers = [number for number, estimate in enumerate(estimates) if estimate.applies]
        if not numbers:
            raise Finding("fault", "no entry takes these arguments")
        return sorted(random.Random(case.text).sample(numbers, min(len(numbers), most or len(numbers))))

    def run(self, case, options):
        (module, ptx, is_long), kernel, pinned, runs = self.compile(case), c.c_void_p(), c.c_void_p(), []
        devices = {"the simulator": "tl_simulate"} if options.simulator else {}
        devices |= {"the GPU": "tl_run"} if options.gpu and not is_long else {}
        try:
            if options.ptxas and not is_long:
                assemble(ptx, case.arch)
            self.call("tl_find_kernel", module, None, c.byref(kernel))
            idle, placings = self.idle_knobs(case, ptx), [(), *claimed_in_place(case, ptx)]
            for number in self.some_entries(kernel, case, options.entries):
                entry = self.tl.tl_entry_at(kernel, number)
                name, schedule = entry.name.decode(), entry.schedule.decode()
                knobs = set(re.findall(r"(\w+)=", schedule)) - set(case.candidates) - idle
                self.call("tl_pin_entry", kernel, number, c.byref(pinned))
                try:
                    for device, in_place in itertools.product(devices, placings):
                        outputs = self.launch(devices[device], pinned, case, in_place)
                        runs.append(Run(device, name, schedule, knobs, outputs, is_long, in_place))
                except Finding as finding:
                    raise Finding(finding.kind, f"{finding.message}\nin {name}: {schedule}") from None
            return runs
        finally:
            self.tl.tl_free(module)


def serve(connection, path):
    library = Library(path)
    np.seterr(all="ignore")
    while request := connection.recv():
        try:
            connection.send(library.run(*request))
        except Finding as finding:
            connection.send(finding)


class Device:
    def __init__(self, options):
        self.options, self.process = options, None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.connection.close()
        self.process = None

    def run(self, case):
        if not self.process:
            self.connection, theirs = multiprocessing.Pipe()
            self.process = multiprocessing.get_context("fork").Process(
                target=serve, args=(theirs, self.options.library)
            )
            self.process.start()
            theirs.close()
        self.connection.send((case, self.options))
        try:
            answer = (
                self.connection.recv() if self.connection.poll(self.options.seconds) else Finding("hang", "no answer")
            )
        except EOFError:
            self.process.join()
            answer = Finding("crash", f"the process ended with status {self.process.exitcode}")
        if not isinstance(answer, Finding):
            return answer
        spoils_context = self.options.gpu and answer.kind == "fault"
        if answer.kind in ("crash", "hang") or spoils_context:
            self.stop()
        raise answer
