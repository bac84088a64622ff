"""LACT's experiments on what a prompt shows."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from lact.answer.model import Model
from lact.corpus.prompter import Prompter
from lact.corpus.tokens import Codec
from lact.corpus.wording import Wording
from lact.evidence.neighbourhood import retrieve
from lact.graph.edges import Ints, as_triples, index_edges
from lact.graph.graph import Graph
from lact.graph.load import load_graph
from lact.pipeline.queries import benchmark_cases
from lact.query.decompose import DIFFICULTIES, decompose, difficulty
from lact.query.execute import compile_query
from lact.query.kernel import ENTITY, NO_VEIL, NUMBER, OPERATION, PROJECT
from lact.query.missing import missing_links
from lact.query.shapes import POSITIVE_TYPES
from lact.report.parts import Chart, Table
from lact.studies.claims import Claim, Estimate, Findings
from lact.studies.language_lab import OBSERVED, Answered, LanguageLab, measured
from lact.studies.tuning import main_runs

_SHOWN = ("none", "under half", "half or more", "all")
_LIMIT = 4096
# Each fact takes a token at least, so more than these are over the limit anyway.
_MOST_FACTS = _LIMIT
_LENGTHS_PER_TYPE = 50


def evidence(lab: LanguageLab) -> Findings:
    runs = main_runs(lab)
    seeds = list(map(lab.answers, runs))
    ours, links = (
        measured(seeds, "MRR"),
        measured([lab.answers(lab.linked(lab.preset.graph), use="links")], "MRR"),
    )
    levels = np.array([difficulty(decompose(each.case.query)) for each in seeds[0]])
    gains = {name: Estimate.of((ours - links)[:, levels == level]) for level, name in DIFFICULTIES.items()}
    by_level = [
        [
            name,
            *(Estimate.of(each[:, levels == level]).text() for each in (ours, links)),
            gains[name].text("+.1f"),
        ]
        for level, name in DIFFICULTIES.items()
    ]

    graph, model = load_graph(runs[0]), Model.find(str(runs[0]))
    prompter = Prompter(
        graph.vocabulary, graph.edges(OBSERVED), model.prompting, model.templates, Codec(model.name)
    )
    listed = defaultdict(list)
    for same_query in zip(*seeds, strict=True):
        for name, answers in _by_completeness(same_query[0], graph, prompter):
            listed[name].append(
                [np.isin(answers, each.prediction.generated or []).mean() for each in same_query]
            )
    found = {name: Estimate.of(np.reshape(listed[name], (-1, len(seeds))).T) for name in _SHOWN}
    by_share = [[name, str(len(listed[name])), found[name].text()] for name in _SHOWN]
    return Findings(
        "Difficulty and completeness of the evidence (LACT Figure 6)",
        [
            Claim(
                "The gain over embeddings grows with difficulty",
                "MRR, hard less easy",
                gains["hard"].minus(gains["easy"]),
            ),
            Claim(
                "A whole proof does better than part of one",
                "answers listed",
                found["all"].minus(found["half or more"]),
            ),
            Claim(
                "Part of a proof does better than none",
                "answers listed",
                found["half or more"].minus(found["none"]),
            ),
            Claim("Some answers are found with no evidence", "answers listed", found["none"]),
        ],
        [
            Table(
                "MRR by difficulty, in %", ["difficulty", "language model", "link model", "gain"], by_level
            ),
            Table(
                "Answers that the model lists, in %",
                ["edges of their proof shown", "queries", "listed"],
                by_share,
            ),
            "The paper gives these as a figure. Our link model stands in for its embedding baselines.",
        ],
    )


def _by_completeness(answered: Answered, graph: Graph, prompter: Prompter) -> Iterator[tuple[str, Ints]]:
    """A query's answers, by the share of their best proof that its prompt shows."""
    prompt = prompter.prompt(answered.case.query)
    if prompt is None or answered.case.type not in POSITIVE_TYPES:
        return
    answers, program = np.array(sorted(answered.easy | answered.hard)), compile_query(answered.case.query)
    shown = as_triples(prompt.facts)
    lacking, whole = (
        missing_links(
            graph.edges("all"), index_edges(triples, len(graph.entities), len(graph.relations)), program
        )[answers]
        for triples in (np.unique(shown, axis=0), shown[:0])
    )
    bands = np.digitize(1 - lacking / whole, [1e-9, 0.5, 1])
    yield from ((_SHOWN[band], answers[bands == band]) for band in np.unique(bands))


def prompt_lengths(lab: LanguageLab) -> Findings:
    graph, codec = load_graph(lab.preset.lengths_graph), Codec(lab.preset.training["model"])
    wording, triples, rows = Wording(graph.vocabulary, []), graph.all_triples(OBSERVED), []
    for case in benchmark_cases(graph, None, "test", _LENGTHS_PER_TYPE, 0):
        program = compile_query(case.query)
        anchors, relations = (program[program[:, OPERATION] == kind, NUMBER] for kind in (ENTITY, PROJECT))
        related = np.isin(triples[:, ::2], anchors).any(1) | np.isin(triples[:, 1], relations >> 1)
        facts = retrieve(graph.edges(OBSERVED), program, NO_VEIL, _MOST_FACTS, _MOST_FACTS).facts
        texts = (
            wording.triple_facts(triples[related][:_MOST_FACTS] * (1, 2, 1)),
            wording.triple_facts(facts),
            wording.grouped_facts(facts, decompose(case.query)),
        )
        rows.append(list(map(codec.count, texts)))
    lengths = dict(
        zip(
            ("all related triples", "retrieved triples", "retrieved and grouped"),
            np.array(rows).T,
            strict=True,
        )
    )
    everything, retrieved, _ = fits = [(each <= _LIMIT)[None] * 1.0 for each in lengths.values()]
    limits = np.geomspace(16, _LIMIT, 60)
    series = {
        name: (limits.tolist(), (100 * (each <= limits[:, None]).mean(1)).tolist())
        for name, each in lengths.items()
    }
    return Findings(
        "Prompt lengths (LACT Figure S3)",
        [
            Claim(
                "Most prompts fit in 4,096 tokens", "prompts that fit, above 50", Estimate.of(retrieved - 0.5)
            ),
            Claim("Retrieval shortens prompts", "prompts that fit", Estimate.of(retrieved - everything)),
        ],
        [
            Table(
                f"The evidence of {len(rows)} test queries on {lab.preset.lengths_graph}, before any fitting",
                ["facts", "within 4,096 tokens, %"],
                [[name, Estimate.of(each).text()] for name, each in zip(lengths, fits, strict=True)],
            ),
            Chart("Evidence within a limit", ("tokens", "% of queries"), series, logarithmic="x"),
        ],
    )
