"""The editors' syntax files know the lexer's keywords."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
KEYWORDS = set(re.findall(r'^ *"([a-z]+)" +\{ TOKEN', (ROOT / "parser/lexer.re").read_text(), re.MULTILINE))


def test_vim():
    lines = re.findall(r"keyword tl(?:Keyword|Storage) (.*)", (ROOT / "packaging/vim/syntax/tl.vim").read_text())
    assert set(" ".join(lines).split()) == KEYWORDS


def test_vs_code():
    files = {path.name: json.loads(path.read_text()) for path in ROOT.glob("packaging/vscode/*.json")}
    rules = [rule for rule in files["grammar.json"]["patterns"] if re.match("keyword|storage.modifier", rule["name"])]
    assert {word for rule in rules for word in rule["match"][3:-3].split("|")} == KEYWORDS
