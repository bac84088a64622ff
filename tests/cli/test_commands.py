import json
import shlex
import shutil
import zipfile

import pytest

from lact.cli.recipe import CPU_OVERRIDES
from tests.support import (
    ROOT,
    TINY_TRAINING,
    accelerate_launch,
    as_options,
    read_jsonl,
    run_python,
    write_graph,
)


def test_from_a_graph_to_scores(command, graph_folder, tiny_model, tmp_path):
    queries, predictions, run = tmp_path / "q.jsonl", tmp_path / "p.jsonl", tmp_path / "run"
    (tmp_path / "c.yaml").write_text(
        "max-tokens: 200\nlora_rank: 4\nlearning_rate: 1e-4\ntypes: [1p, 2i, 3i]\n"
    )
    for arguments in (
        ["queries", graph_folder, "--split", "test", "--per-type", 2, "--seed", 3, "-o", queries],
        [
            "corpus",
            graph_folder,
            "--queries",
            queries,
            "--split",
            "test",
            "--model",
            tiny_model,
            "-o",
            tmp_path / "c.jsonl",
        ],
        [
            "train",
            graph_folder,
            "-o",
            run,
            "--model",
            tiny_model,
            "--config",
            tmp_path / "c.yaml",
            *as_options(TINY_TRAINING),
        ],
        ["answer", run, "--queries", queries, "--top", 5, "-o", predictions],
    ):
        assert command("lact", *arguments)[:2] == (0, "")
    settings = json.loads((run / "model/stage.json").read_text())
    assert (settings["max_tokens"], settings["lora_rank"], settings["types"]) == (160, 4, ["1p", "2i", "3i"])
    texts = [
        [row["query"] for row in read_jsonl(path)] for path in (queries, predictions, tmp_path / "c.jsonl")
    ]
    assert texts[0] == texts[1] == texts[2]

    scoring = ["lact-eval", run, "--queries", queries, "--predictions", predictions]
    scores = json.loads(command(*scoring, "--json")[1])
    assert {"mrr", "hits@1", "hits@3", "hits@10", "queries"} <= scores["types"]["pni"].keys()
    assert "inferring from train," in command(*scoring)[1]
    assert command("lact", "info", run, "--json")[1] == command("lact", "info", graph_folder, "--json")[1]


def test_ask_says_when_it_shows_only_some_and_keeps_labels_as_text(command, tmp_path):
    tables = {"train": [("a", "r", f"b{n}") for n in range(60)], "entity_labels": [("b0", "[red]\x1b[2Jx")]}
    write_graph(tmp_path, tables)
    shown = command("lact", "ask", tmp_path, 'r("a") and not r("b0")')[1]
    assert "[red]\\x1b[2Jx" in shown
    assert "Showing 40 of 60" in shown
    assert "Rests on a fact being absent" in shown
    answers = json.loads(command("lact", "ask", tmp_path, 'r("a")', "--json")[1])["answers"]
    assert len(answers) == 60
    assert answers[1] == {"id": "b1", "label": "b1", "score": 1, "status": "known", "rests_on_absence": False}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("info nowhere", "neither a folder"),
        ("ask {graph} 'r0(\"e999\")'", "Unknown entity"),
        ("ask {graph} 'r0(\"e1\")' --top=-1", "negative"),
        ("ask {graph} 'r0(\"e1\")' --backend vllm", "no model"),
        ("ask {graph} 'r0(\"e1\")' --model {graph}", "cannot be loaded"),
        ("queries {graph} --types 9p -o {out}", "Unknown query type"),
        ("queries {graph} --per-type 0 -o {out}", "at least 1"),
        ("answer {graph} --queries missing.jsonl -o {out}", "missing.jsonl"),
        ("corpus {graph} --style ornate -o {out}", "ornate"),
        ("train {graph} --batch-size 0 -o {out}", "batch"),
        ("train {graph} --shares 1/2 -o {out}", "easy/medium/hard"),
        ("train {graph} --model {model} --examples 5 -o {out}", "less than one batch"),
        ("train {graph} --model {model} --report-to nobody -o {out}", "nobody"),
        ("train {graph} --model {model} --config {graph}/train.tsv -o {out}", "train.tsv"),
    ],
)
def test_a_mistake_ends_with_its_cause(command, graph_folder, tiny_model, tmp_path, arguments, cause):
    words = shlex.split(arguments.format(graph=graph_folder, model=tiny_model, out=tmp_path / "out"))
    status, output, log = command("lact", *words)
    assert (status != 0, output) == (True, "")
    assert cause in log


def test_help_and_exact_queries_do_not_load_torch(graph_folder):
    script = f"""
import sys
from lact.cli import evaluate, main
for name in ("demo", "info", "queries", "corpus", "fit", "train", "ask", "answer"):
    main.main([name, "--help"])
evaluate.main([{str(graph_folder)!r}, "--per-type", "1"])
main.main(["ask", {str(graph_folder)!r}, 'r0("e0")'])
assert "torch" not in sys.modules
"""
    assert "known" in run_python("-c", script).stdout


@pytest.mark.parametrize("recipe", ["lact_fb15k.py", "lact_fb15k237.py", "lact_nell995.py"])
def test_without_a_gpu_a_recipe_stops_and_prints_overrides(recipe, tmp_path):
    result = run_python(
        ROOT / "recipes" / recipe, "-o", tmp_path / "run", check=False, CUDA_VISIBLE_DEVICES=""
    )
    assert result.returncode == 1
    assert CPU_OVERRIDES in result.stderr
    assert not (tmp_path / "run").exists()


def test_without_access_to_the_model_a_recipe_stops_and_prints_overrides(tmp_path):
    options = ["--model", "meta-llama/Llama-2-7b-hf", "--examples", 999, "-o", tmp_path / "run"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    result = run_python(ROOT / "recipes/lact_fb15k.py", *options, check=False, **offline)
    assert "licence" in result.stderr and "--model HuggingFaceTB/SmolLM2-135M" in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_recipe_runs_from_the_data_to_the_score_table(graph_folder, tiny_model, tmp_path):
    overrides = TINY_TRAINING | {
        "graph": graph_folder,
        "model": tiny_model,
        "output": tmp_path,
        "per_type": 1,
    }
    launcher = accelerate_launch("--num_processes", 1)
    result = run_python(
        *launcher, ROOT / "recipes/lact_fb15k.py", *as_options(overrides | {"backend": "transformers"})
    )
    assert "inferring from train+valid" in result.stdout and "avg_ood" in result.stdout
    settings = json.loads((tmp_path / "model/stage.json").read_text())
    assert not settings["lora"] and not {"pi", "ip", "2u", "up"} & set(settings["types"])


def test_the_wheel_holds_every_module_and_template(tmp_path):
    source = tmp_path / "source"
    for folder in ("lact", "numeric", "prompts"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    expected = {path.relative_to(source).as_posix() for path in source.glob("*/**/*.*")}
    run_python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source)
    packed = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {
        name.replace("lact/prompts", "prompts") for name in packed if name.startswith(("lact/", "numeric/"))
    } == expected


def test_a_command_that_loaded_the_trainer_exits_quietly():
    script = "from trl import SFTTrainer; from lact.cli.main import main; main()"
    assert "leaked" not in run_python("-c", script, "--help").stderr
