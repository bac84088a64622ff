import re
import shlex
import shutil

from tests.support import ROOT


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
