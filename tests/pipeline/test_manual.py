import re
import shlex
import shutil

import pytest
from cyclopts import App

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_of(page):
    """With the options in square brackets, and a number for each placeholder of one."""
    blocks = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.DOTALL))
    for line in re.findall(r"^(?:\$ )?(lact.*)", blocks.replace("\\\n", ""), re.MULTILINE):
        line = re.sub(r"\[(-[^]]*)\]", r"\1", line)
        yield [{"K": "3", "N": "3", "STYLE": "paper"}.get(each, each) for each in shlex.split(line, True)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_commands_parse_and_its_links_lead_somewhere(page, command, monkeypatch):
    monkeypatch.setattr(App, "__call__", lambda app, arguments: app.parse_args(arguments))
    for words in commands_of(page):
        status, _, log = command(*words)
        assert status == 0, (words, log)
    for name, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], anchor


def test_the_commands_of_your_own_graph_run(command, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/your-graph.md").read_text()
    monkeypatch.chdir(shutil.copytree(ROOT / "docs/example", tmp_path / "example"))
    served = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, listeners: served.append(server))
    outputs = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        words = shlex.split(line)
        status, output, log = command(*words, *["--port", "0"] * (words[1] == "serve"))
        assert status == 0, log
        outputs.setdefault(words[1], []).append(output)
    explained, sparql, numeric, new_entity = outputs["ask"][:4]
    assert re.findall(r"(\S+) +known", numeric) == ["A-105", "A-107"]
    assert re.findall(r"^(\w+)  known", explained, re.MULTILINE) == ["kettle", "teapot"]
    assert sorted(re.findall(r"(\w+) +known", sparql)) == ["cy", "dee"]
    assert "predicted" in new_entity and served

    (script,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(script, {})
    assert "'proof'" in capsys.readouterr().out
