"""Nothing in a run from someone else is executed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import lact
from lact.train.checkpoints import loading_data_only


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.fixture
def mark(tmp_path, monkeypatch):
    """The module `planted` would make it."""
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'mark')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "mark"
    assert not (tmp_path / "mark").exists()


def test_an_adapter_cannot_name_a_module_to_import(adapter_run, mark, tmp_path):
    run = shutil.copytree(adapter_run, tmp_path / "run")
    edit(run / "model/adapter_config.json", megatron_config={"a": 1}, megatron_core="planted")
    with pytest.raises(lact.LactError, match="module to be imported"):
        lact.ask(run, 'r0("e0")')


def test_a_models_own_code_is_ignored(tuned_run, mark, tmp_path):
    run = shutil.copytree(tuned_run, tmp_path / "run")
    shutil.copy(tmp_path / "planted.py", run / "model")
    edit(
        run / "model/config.json",
        auto_map={"AutoModelForCausalLM": "planted.Model", "AutoConfig": "planted.Config"},
    )
    edit(run / "model/tokenizer_config.json", auto_map={"AutoTokenizer": ["planted.Tokenizer", None]})
    assert lact.ask(run, 'r0("e0")') == lact.ask(tuned_run, 'r0("e0")')


def test_a_template_cannot_reach_python(tuned_run, mark, tmp_path):
    run = shutil.copytree(tuned_run, tmp_path / "run")
    prompt = "{{ cycler.__init__.__globals__.__builtins__.__import__('planted') }}"
    edit(run / "model/stage.json", templates={"prompt": prompt, "completion": "Answers: {{ answers }}"})
    with pytest.raises(lact.LactError, match="template is faulty"):
        lact.ask(run, 'r0("e0")')


def test_arrays_are_never_unpickled(linked_run, mark, tmp_path):
    run = shutil.copytree(linked_run, tmp_path / "run")
    np.savez(run / "graph/facts.npz", triples_train=np.array([Touch(mark)]))
    with pytest.raises(lact.LactError, match="damaged"):
        lact.load_graph(run)


def test_a_checkpoint_is_data_even_to_a_library_that_would_trust_it(mark, tmp_path):
    torch.save({"state": Touch(mark)}, tmp_path / "states.pt")
    with pytest.raises(lact.LactError, match="more than data"), loading_data_only(deepspeed=False):
        torch.load(tmp_path / "states.pt", weights_only=False)
