"""Compiles and runs a case through libtl, in a process of its own so that a crash or a hang is only a finding."""

import ctypes as c
import multiprocessing
import subprocess
import tempfile

import numpy as np
from elements import TYPES, load_bits, store_bits

COMPILE_ERROR, SCALAR_RANK, MAX_RANK, GUARD_BYTES, SECONDS = 2, -1, 8, 256, 120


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
        self.tl.tl_ptx.restype = c.c_char_p

    def call(self, name, *arguments):
        function = getattr(self.tl, name)
        function.restype = c.POINTER(Error)
        if error := function(*arguments):
            finding = Finding("refused" if error[0].kind == COMPILE_ERROR else "fault", error[0].message.decode())
            self.tl.tl_error_free(error)
            raise finding

    def launch(self, function, kernel, case):
        given = [each for each in case.parameters if not each.is_scratch]
        placed = {each.name: Placed(each) for each in given if each.shape}
        arguments = [
            placed[each.name].argument if each.shape else Argument(type_code(TYPES["s64"]), SCALAR_RANK, each.value)
            for each in given
        ]
        self.call(function, kernel, (Argument * len(arguments))(*arguments), len(arguments), None)
        return {name: each.result() for name, each in placed.items() if each.parameter.is_output}

    def run(self, case, ptxas, gpu):
        """The outputs by name, for each device."""
        module, kernel = c.c_void_p(), c.c_void_p()
        source = Source(b"case.tl", case.text.encode(), None, 0, case.arch.encode())
        self.call("tl_compile", c.byref(source), c.byref(module))
        try:
            if ptxas:
                assemble(self.tl.tl_ptx(module), case.arch)
            self.call("tl_find_kernel", module, None, c.byref(kernel))
            results = {"the simulator": self.launch("tl_simulate", kernel, case)}
            if gpu:
                results["the GPU"] = self.launch("tl_run", kernel, case)
            return results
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
    def __init__(self, path, ptxas, gpu):
        self.path, self.ptxas, self.gpu, self.process = path, ptxas, gpu, None

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.connection.close()
        self.process = None

    def run(self, case):
        if not self.process:
            self.connection, theirs = multiprocessing.Pipe()
            self.process = multiprocessing.get_context("fork").Process(target=serve, args=(theirs, self.path))
            self.process.start()
            theirs.close()
        self.connection.send((case, self.ptxas, self.gpu))
        try:
            answer = self.connection.recv() if self.connection.poll(SECONDS) else Finding("hang", "no answer")
        except EOFError:
            self.process.join()
            answer = Finding("crash", f"the process ended with status {self.process.exitcode}")
        if not isinstance(answer, Finding):
            return answer
        if answer.kind in ("crash", "hang") or (
            self.gpu and answer.kind == "fault"
        ):  # a GPU's fault spoils its context
            self.stop()
        raise answer
