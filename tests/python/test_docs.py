"""Runs the snippets of the README and of each page in docs/. docs/testing.md gives the convention."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["BUILD"])
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
SET_UP = re.compile(r"(make|pip|git|sudo|cd|\.ci/run)\b")  # the tests of building and installing run these
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{BUILD}:{os.environ['PATH']}",
    "CPATH": str(ROOT / "runtime"),
    "LIBRARY_PATH": str(BUILD),
    "LD_LIBRARY_PATH": f"{BUILD}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":"),
    "TLC_CACHE_DIR": "cache",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


def run(*command, check=True):
    result = subprocess.run(
        command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert result.returncode == 0 or not check, f"{command[-1]}\n{result.stdout}"
    return result.stdout


def save(text, default):
    named = re.match(r"// ([\w.-]+\.(?:tl|c))\b", text)
    path = named[1] if named else default
    Path(path).write_text(text)
    return path


def run_tl(text, words):
    path = save(text, "snippet.tl")
    if "error" in words:
        assert "error: " in run("tlc", path, check=False)
    elif re.search("^check ", text, re.MULTILINE):
        run("tlrun", "--check", path)
    else:
        run("tlc", path, "-o", "snippet.ptx")


def run_c(text, words):
    run("cc", "-Wall", "-Werror", "-fsyntax-only", save(text, "snippet.c"))


def run_sh(text, words):
    run("bash", "-eo", "pipefail", "-c", "\n".join(line for line in text.splitlines() if not SET_UP.match(line)))


def comparable(output):
    return "".join(f"{line.rstrip()}\n" for line in output.rstrip().splitlines() if not line.startswith("device: "))


def run_console(text, words):
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        if not SET_UP.match(command):
            output = comparable(run("bash", "-eo", "pipefail", "-c", command, check="error" not in shown))
            pattern = ".*".join(map(re.escape, comparable(shown).split("...")))
            assert not shown or re.fullmatch(pattern, output, re.DOTALL), f"$ {command}\n{output}"


def run_python(program, done):
    if program != done:
        run(sys.executable, "-c", program)
    return program


RUNNERS = {"tl": run_tl, "c": run_c, "sh": run_sh, "console": run_console}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, target in ("examples", ROOT / "examples"), ("build", BUILD):
        Path(name).symlink_to(target)
    has = {"gpu": "TL_TEST_GPU" in os.environ and "ON_MOCK" not in os.environ, "toolkit": shutil.which("ptxas")}
    program = done = ""
    for info, text in re.findall(r"^```(.*)\n((?s:.*?))^```$", page.read_text(), re.MULTILINE):
        language, *words = info.split() or ["text"]
        if "fragment" in words or not all(has.get(word, True) for word in words):
            continue
        if language == "python":
            program += text
        elif language in RUNNERS:
            done = run_python(program, done)
            RUNNERS[language](text, words)
    run_python(program, done)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("command", [("tlc",), ("tlc", "show"), ("tlrun",)], ids=" ".join)
def test_every_option_is_in_the_manuals(command):
    options = set(re.findall(r"(?<= )--?[A-Za-z][\w-]*", run(*command, "--help")))
    manual = (ROOT / f"packaging/man/{command[0]}.1").read_text().replace("\\-", "-")
    pages = "".join(page.read_text() for page in PAGES)
    assert options and not {option for option in options if option not in manual or option not in pages}


def test_every_knob_and_pass_has_a_row():
    knobs = re.findall(r'X\(\w+, "(\w+)"', (ROOT / "ir/tile/schedule.h").read_text())
    for page, names in ("scheduler.md", knobs), ("architecture.md", run("tlc", "--passes").split()):
        rows = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / page).read_text(), re.MULTILINE)
        assert names and not set(names) - set(rows), page
