"""Every feature through the command line, Python and HTTP, on graphs of four sizes."""

import json
import time
from pathlib import Path
from statistics import median
from typing import Any

import lact
from benchmarks.speed.bench import Bench, Figures, print_table, timed
from benchmarks.speed.graphs import write_tables
from benchmarks.speed.serving import load_test

GRAPHS = {"geo": "geo", "fb15k-237": "FB15k-237", "x1": "Synthetic", "x10": "Ten times that"}
# One epoch at one rank, so that sizes can be compared. The time of an epoch is given apart.
_FIT = ["--rank", 64, "--epochs", 1, "--tuning-queries", 10]


def report(bench: Bench) -> None:
    columns = [measure_graph(bench, graph) for graph in GRAPHS]
    names = list(columns[0])

    def table(title: str, key: str, scale: int = 1) -> None:
        found = {
            name: [each[name][key] * scale for each in columns] for name in names if key in columns[0][name]
        }
        print_table(
            [title, *GRAPHS.values(), "Growth"],
            [[name, *row, row[-1] / row[-2]] for name, row in found.items()],
        )

    table("Command line, seconds", "command")
    table("Python, seconds of the call", "call")
    table("Milliseconds for one, when loaded", "one", 1000)
    table("A second", "rate")
    table("Peak memory, GB", "memory")


def measure_graph(bench: Bench, graph: str) -> dict[str, Figures]:
    folder = bench.folder / graph
    run, bare, queries = folder / "run", folder / "bare", folder / "queries.jsonl"
    about, found = bench.measure(f"{graph} tables", write_tables, graph, folder), {}

    def job(name: str, *call: Any) -> None:
        found[name] = bench.measure(f"{graph} {name}", *call)

    def command(name: str, verb: str, *arguments: Any) -> None:
        job(name, run_command, verb, list(map(str, arguments)))
        found[name]["command"] = found[name]["process"]

    command(
        "import",
        "import_graph",
        "import",
        folder / "facts.csv",
        "--values",
        folder / "values.csv",
        "-o",
        bare,
    )
    command("info", "describe", "info", bare)
    command("queries, 100 a type", "sample_queries", "queries", bare, "--per-type", 100, "-o", queries)
    command("corpus of 20,000", "build_corpus", "corpus", bare, "--examples", 20_000, "-o", folder / "corpus")
    query = json.loads(queries.read_text().splitlines()[100])["query"]
    command("ask, known answers", "ask", "ask", bare, query)
    command("fit", "fit_links", "fit", bare, "-o", run, *_FIT)
    found["an epoch of the link model"] = {"call": found["fit"]["epoch"]}
    command("ask, with the link model", "ask", "ask", run, query, "--explain")
    command(
        "answer those queries",
        "answer_queries",
        "answer",
        run,
        "--queries",
        queries,
        "-o",
        folder / "p.jsonl",
    )
    command(
        "lact-eval on the answers", "evaluate", run, "--queries", queries, "--predictions", folder / "p.jsonl"
    )
    command(
        "export one relation",
        "export_links",
        "export",
        run,
        "--relation",
        about["relation"],
        "-o",
        folder / "e.csv",
    )
    job("Python ask, known answers", warm_asks, bare, queries, False)
    job("Python ask, with proofs", warm_asks, run, queries, True)
    job("HTTP ask, with proofs", load_test, run, queries)
    command("numeric train", "train_numeric", "numeric", "train", bare, "-o", run)
    job("an epoch of ChainsFormer", chains_epoch, bare)
    command("numeric eval", "evaluate_numeric", "numeric", "eval", run)
    command("numeric predict", "predict_numeric", "numeric", "predict", run, *about["value"])
    command("numeric fill", "fill_numeric", "numeric", "fill", run, "-o", folder / "filled.csv")
    command("update", "update_graph", "update", bare, folder / "news.csv")
    return found


def run_command(verb: str, arguments: list[str]) -> Figures:
    """A command, and within it the function of the Python API that it calls."""
    from lact.cli import evaluate, main

    figures: Figures = {}

    def clock(owner: object, name: str, key: str) -> None:
        function = getattr(owner, name)

        def clocked(*given: Any, **options: Any) -> Any:
            start = time.perf_counter()
            result = function(*given, **options)
            figures[key] = time.perf_counter() - start
            return result

        setattr(owner, name, clocked)

    clock(lact, verb, "call")
    if verb == "fit_links":
        from lact.links.embedding import EmbeddingTrainer

        clock(EmbeddingTrainer, "epoch", "epoch")
    (evaluate.main if verb == "evaluate" else main.main)(arguments)
    return figures


def warm_asks(run: str, queries: str, explain: bool) -> Figures:
    oracle = lact.Oracle(run)
    texts = [json.loads(line)["query"] for line in Path(queries).read_text().splitlines()]
    for text in texts[1::100]:
        oracle.ask(text, top=20, explain=explain)
    return {"one": median(timed(oracle.ask, text, top=20, explain=explain) for text in texts[::10])}


def chains_epoch(graph: str) -> Figures:
    from lact.store.precision import uses_bf16
    from numeric.settings import NumericSettings
    from numeric.training import Training

    training = Training(lact.load_graph(graph), NumericSettings(), bf16=uses_bf16("auto"))
    training.step(training.queries[:64], 0, 0.0)  # Loads the kernels.
    return {"call": timed(training.epoch, 1)}
