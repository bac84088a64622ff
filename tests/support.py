"""Graphs, queries and an executor for the tests, sharing no logic with the package."""

import json
import os
import random
import socket
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, Store

import lact
from lact.graph.build import build_graph
from lact.query.tree import ANYTHING, And, Entity, Not, Or, Project, combine

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("LACT_DATA", "missing"))
needs_data = pytest.mark.skipif("LACT_DATA" not in os.environ, reason="LACT_DATA is not set")

MARKUP = "<img src=x onerror=document.title=1><b>&amp;"

TINY_TRAINING = {
    "style": "paper",
    "examples": 96,
    "batch_size": 8,
    "max_tokens": 160,
    "precision": "fp32",
    "learning_rate": 3e-3,
}


def random_triples(seed=0, entities=70, relations=4, count=520):
    """Splits of distinct triples. The entities span more than one word of a bit set."""
    draw = random.Random(seed)
    ring = [(f"e{n}", f"r{n % relations}", f"e{(n + 1) % entities}") for n in range(entities)]
    more = [
        (f"e{draw.randrange(entities)}", f"r{draw.randrange(relations)}", f"e{draw.randrange(entities)}")
        for _ in range(count)
    ]
    triples = list(dict.fromkeys(ring + more))
    held = len(triples) // 8
    return {"train": triples[: -2 * held], "valid": triples[-2 * held : -held], "test": triples[-held:]}


def make_graph(triples, labels=None):
    return build_graph(triples if isinstance(triples, dict) else {"train": triples}, {}, labels or {}, {})


def write_graph(folder, tables):
    for name, rows in tables.items():
        path = folder / f"{name}.tsv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return folder


def named_triples(graph, split):
    entities, relations = graph.entities.ids, graph.relations.ids
    return [(entities[h], relations[r], entities[t]) for h, r, t in graph.triples[split].tolist()]


def numbered(graph, *splits):
    return {tuple(row) for split in splits for row in graph.triples[split].tolist()}


def undirected(facts):
    """Rows of (source, directed relation, target) as the graph's own triples."""
    return {(t, r // 2, s) if r % 2 else (s, r // 2, t) for s, r, t in facts.tolist()}


def plain_answers(query, triples, entities):
    match query:
        case Entity(number):
            return {number}
        case Project(relation, source):
            sources = plain_answers(source, triples, entities)
            pairs = [(t, h) if relation % 2 else (h, t) for h, r, t in triples if r == relation // 2]
            return {target for start, target in pairs if start in sources}
        case Not(branch):
            return set(range(entities)) - plain_answers(branch, triples, entities)
        case And(branches):
            return set(range(entities)).intersection(
                *(plain_answers(each, triples, entities) for each in branches)
            )
        case Or(branches):
            return set.union(*(plain_answers(each, triples, entities) for each in branches))


def _open_ended(hop):
    """Now and then, one that starts from any entity."""
    return [Project(hop.relation, ANYTHING), ANYTHING, hop, hop][hop.source.number % 4]


def queries(entities=70, relations=4, negation=True):
    def grow(smaller):
        branches = st.lists(smaller, min_size=2, max_size=3)
        return st.one_of(
            st.builds(Project, st.integers(0, 2 * relations - 1), smaller),
            st.builds(combine, st.sampled_from([And, Or]), branches),
            *([st.builds(Not, smaller)] if negation else []),
        )

    anchors = st.builds(Entity, st.integers(0, entities - 1))
    hops = st.builds(Project, st.integers(0, 2 * relations - 1), anchors)
    return st.recursive(st.one_of(anchors, hops, hops.map(_open_ended)), grow, max_leaves=8)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def as_options(settings):
    flags = {True: "--{}", False: "--no-{}"}
    return [
        (flags[value] if isinstance(value, bool) else f"--{{}}={value}").format(name.replace("_", "-"))
        for name, value in settings.items()
    ]


def run_python(*arguments, check=True, **variables):
    """Run this environment's Python, with its programs on the path and its sockets on loopback."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"} | variables
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert not check or result.returncode == 0, result.stderr[-4000:]
    return result


def accelerate_launch(*options):
    address = ["--main_process_ip", "127.0.0.1", "--main_process_port", free_port()]
    return ["-m", "accelerate.commands.launch", *address, *options]


def torchrun(processes):
    address = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    return ["-m", "torch.distributed.run", "--nproc-per-node", processes, *address]


TINY_NUMERIC = {
    "method": "chainsformer",
    "walks": 64,
    "chains": 12,
    "width": 16,
    "epochs": 2,
    "batch_size": 32,
    "precision": "fp32",
}


def family_tables(seed=0, families=60):
    """Siblings are born within a few years of each other. Heights and friendships are noise."""
    draw = random.Random(seed)
    people = [[f"p{family}-{n}" for n in range(4)] for family in range(families)]
    everyone = [person for family in people for person in family]
    triples, values = [], []
    for family in people:
        year = draw.uniform(1700, 2000)
        triples += [(a, "sibling", b) for a, b in pairwise(family)]
        for person in family:
            triples.append((person, "friend", draw.choice(everyone)))
            values += [(person, "born", year + draw.uniform(-3, 3)), (person, "height", draw.uniform(1.5, 2))]
    draw.shuffle(values)
    rows, held = [(entity, name, repr(value)) for entity, name, value in values], len(values) // 8
    return {
        "train": triples,
        "numeric/train": rows[2 * held :],
        "numeric/valid": rows[:held],
        "numeric/test": rows[held : 2 * held],
    }


def numeric_graph(tables):
    splits = ("train", "valid", "test")
    values = {s: [(e, a, float(v)) for e, a, v in tables.get(f"numeric/{s}", ())] for s in splits}
    return build_graph({split: tables.get(split, ()) for split in splits}, values, {}, {})


TINY_LINKS = {"rank": 8, "epochs": 8, "folds": 2, "tuning_queries": 4, "precision": "fp32"}


def town_triples():
    """People are citizens of their town's country, and mostly like their town's hobby."""
    draw, facts = random.Random(0), []
    for number in range(160):
        town, person = number % 20, f"person{number}"
        facts += [(person, "lives", f"town{town}"), (person, "citizen", f"country{town % 6}")]
        facts += [(person, "likes", f"hobby{hobby}") for hobby in {town % 7, draw.randrange(7)}]
    draw.shuffle(facts)
    towns = [(f"town{town}", "in", f"country{town % 6}") for town in range(20)]
    return {"train": towns + facts[100:], "valid": facts[:50], "test": facts[50:100]}


def oracle_and_store(folder, turtle):
    """One graph, in lact and in pyoxigraph."""
    path, store = folder / "graph.ttl", Store()
    path.write_text(turtle)
    lact.import_graph(path, folder / "graph")
    store.load(path=path, format=RdfFormat.TURTLE)
    return lact.Oracle(folder / "graph"), store


# Each with whether its examples can be packed.
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "bos_token_id": 0, "eos_token_id": 1}
ATTENTION = SIZES | {"num_attention_heads": 2, "num_key_value_heads": 2, "intermediate_size": 32}
ARCHITECTURES = {
    "Llama": (ATTENTION, True),
    "GPT2": (SIZES | {"n_head": 2, "resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}, True),
    "Mistral": (ATTENTION | {"sliding_window": 16}, False),
    "Qwen3": (ATTENTION | {"head_dim": 16}, True),
    "Gemma2": (ATTENTION | {"head_dim": 16}, False),
    "Mixtral": (ATTENTION | {"num_local_experts": 2, "router_aux_loss_coef": 0.0}, True),
    "Bloom": (SIZES | {"n_head": 2}, False),
    "Mamba": (SIZES | {"state_size": 2}, False),
}
