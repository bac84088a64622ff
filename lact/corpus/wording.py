"""Names, facts, questions and steps as text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from lact.graph.edges import Ints
from lact.graph.graph import Vocabulary
from lact.graph.names import Names
from lact.query.decompose import Step
from lact.query.tree import And, Entity, Not, Project, Query, children

SEPARATOR = "; "
MAX_NAME_LENGTH = 120


class Wording:
    """Gives each entity a distinct name that cannot be mistaken for the text around it."""

    def __init__(self, vocabulary: Vocabulary, reserved: Iterable[str]) -> None:
        """`reserved` is text that no name may hold: the answer phrase and the model's special tokens."""
        marks = "|".join(map(re.escape, ["\\", SEPARATOR.strip(), "->", *reserved]))
        unsafe = re.compile(rf"(?=(?:{marks}|^#)).|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

        def spell(names: Names) -> list[str]:
            return [
                unsafe.sub(_escape, _readable(*pair)) for pair in zip(names.ids, names.labels, strict=True)
            ]

        self.entities = np.array(_distinct(spell(vocabulary.entities)), dtype=object)
        self.relations = _distinct(
            way + name for name in spell(vocabulary.relations) for way in ("", "inverse ")
        )
        self._numbers = {name: number for number, name in enumerate(self.entities.tolist())}

    def entity_named(self, name: str) -> int | None:
        return self._numbers.get(name)

    def question(self, query: Query) -> str:
        if isinstance(query, Entity):
            return str(self.entities[query.number])
        if isinstance(query, Project):
            chained = isinstance(query.source, Entity | Project)
            source = self.question(query.source)
            return f"{self.relations[query.relation]} of {source if chained else f'({source})'}"
        if isinstance(query, Not):
            return f"not ({self.question(query.branch)})"
        parts = [self.question(b) if isinstance(b, Not) else f"({self.question(b)})" for b in children(query)]
        return (" and " if isinstance(query, And) else " or ").join(parts) or "anything"

    def steps(self, steps: Sequence[Step]) -> list[tuple[str, str]]:
        """Each step after the placeholder that names its result."""
        worded = []
        for position, (operation, operands, relation, _) in enumerate(steps, 1):
            names = [self.entities[x.number] if isinstance(x, Entity) else f"#{x + 1}" for x in operands]
            if operation == "project":
                text = f"{self.relations[relation]} of {names[0]}"
            else:
                text = f"not {names[0]}" if operation == "not" else f" {operation} ".join(names) or operation
            worded.append((f"#{position}", text))
        return worded

    def grouped_facts(self, facts: Ints, steps: Sequence[Step]) -> str:
        """A block for each relation, and a line for the sources that share their targets.

        The query's relations come last and its anchors first, each in the order of the steps. Other
        entities stand in order of number, so their place does not give away which of them are answers.
        """
        if not len(facts):
            return ""
        source_order = facts[:, 0].copy()
        for position, step in enumerate(steps):
            if step.operation == "project" and isinstance(anchor := step.operands[0], Entity):
                source_order[source_order == anchor.number] = position - len(steps)
        sources, relations, targets = facts[np.lexsort((facts[:, 2], source_order, facts[:, 1]))].T
        new_line = (sources[1:] != sources[:-1]) | (relations[1:] != relations[:-1])
        bounds = [0, *(new_line.nonzero()[0] + 1).tolist(), len(facts)]
        starts = bounds[:-1]
        target_names = self.entities[targets].tolist()
        blocks: dict[int, dict[str, list[str]]] = {}
        for relation, source, start, stop in zip(
            relations[starts].tolist(),
            self.entities[sources[starts]].tolist(),
            starts,
            bounds[1:],
            strict=True,
        ):
            blocks.setdefault(relation, {}).setdefault(SEPARATOR.join(target_names[start:stop]), []).append(
                source
            )
        for relation in dict.fromkeys(step.relation for step in steps):
            if relation in blocks:
                blocks[relation] = blocks.pop(relation)
        pieces = []
        for relation, lines in blocks.items():
            pieces.append(self.relations[relation] + (" of" if len(lines) == 1 else " of\n"))
            pieces += [f" {SEPARATOR.join(sharing)} -> {listed}\n" for listed, sharing in lines.items()]
        return "".join(pieces)

    def triple_facts(self, facts: Ints) -> str:
        """One (h, r, t) for each fact, in the graph's own direction."""
        triples = {(t, r - 1, s) if r % 2 else (s, r, t) for s, r, t in facts.tolist()}
        names = self.entities
        return "".join([f"({names[h]}, {self.relations[r]}, {names[t]})\n" for h, r, t in sorted(triples)])


def _readable(id_: str, label: str) -> str:
    """Tokenizers may normalise text, so names are normalised before they are made distinct."""
    text = label.replace("_", " ") if label == id_ else label
    return " ".join(unicodedata.normalize("NFKC", text)[:MAX_NAME_LENGTH].split()) or "_"


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def _distinct(names: Iterable[str]) -> list[str]:
    """The first to bear a name keeps it, so a held-out entity never renames one of train."""
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in taken:
            copies[name] += 1
            candidate = f"{name} ({copies[name] + 1})"
        taken[candidate] = None
    return list(taken)
