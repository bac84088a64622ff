"""Tables with one fact in each row: triples, numeric values or labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lact.errors import LactError
from lact.graph.edges import Ints, groups_of
from lact.graph.names import RDFS_LABEL, folded, quote
from lact.ingest import headings
from lact.ingest.facts import Facts
from lact.ingest.numbers import measure, parse_number
from lact.ingest.table import Column, Table

_KEY_CURE = (
    "For a table with a row for each thing, pass --key COLUMN. "
    "For triples, pass --head, --relation and --tail."
)


def triple_columns(
    table: Table, ignored: list[Column], facts: Facts
) -> tuple[Column, Column | None, Column] | None:
    """Head, relation and tail, if the table has them. Without a relation, the file's name is that."""
    settings = facts.settings
    table = replace(
        table, columns=[column for column in table.columns if column.name and column not in ignored]
    )
    roles = (
        (settings.head, headings.HEADS),
        (settings.relation, headings.RELATIONS),
        (settings.tail, headings.TAILS),
    )
    head, relation, tail = found = [
        _named(table, given, facts) or table.find(usual) for given, usual in roles
    ]
    spare = [column for column in table.columns if column not in found]
    if len(table.columns) == 3 and (not table.named or settings.header or len(spare) == 1):
        # A third column beside source and target may be a weight, so it must stand where a relation would.
        if table.named and len(spare) == 1 and relation is None and spare[0] is not table.columns[1]:
            return None
        head, relation, tail = (each or spare.pop(0) for each in found)
    return (head, relation, tail) if head and tail and (relation or not spare) else None


def _named(table: Table, name: str | None, facts: Facts) -> Column | None:
    if name is None:
        return None
    column = table.find([name])
    if column is None and name.isdecimal() and 0 < int(name) <= len(table.columns):
        column = table.columns[int(name) - 1]
    if column:
        facts.matched.add(name)
    return column


def refuse_layout(table: Table) -> LactError:
    first = table.filled_rows()[0]
    cells = [column.name if table.named else column.text_at(first) for column in table.columns]
    place = table.source if table.named else table.place(first)
    cure = _KEY_CURE + (" For ids with their labels, pass the file with --labels." if len(cells) == 2 else "")
    return LactError(f"{place}: cannot tell what the columns {quote(cells)[:300]} are. {cure}")


def add_triples(table: Table, columns: tuple[Column, Column | None, Column], facts: Facts) -> None:
    rows, (head, relation, tail) = table.filled_rows(), columns
    relation = relation or Column("", rows, np.zeros(len(rows), np.int32), [table.stem])
    if not table.named and facts.settings.header is None:
        _check_first_row(table, rows)
    _report(table, facts, "triples", dict(zip(("head", "relation", "tail"), columns, strict=True)))
    # A row may list several tails.
    if not np.array_equal(tail.rows, rows) and len(np.unique(tail.rows)) < len(rows):
        table.by_row(tail.cells(np.diff(tail.rows, prepend=-1) > 0), rows)
    subjects, kinds = table.by_row(head, tail.rows), table.by_row(relation, tail.rows)
    heads = facts.entities(head.words)[subjects]

    ignored = np.array([facts.asked(facts.settings.ignore, name) for name in relation.words])
    numeric = np.array([facts.is_numeric(name) for name in relation.words])
    facts.report.remark("left out", ignored[kinds].sum(), f"rows of {table.source} whose relation is ignored")
    valued = (numeric & ~ignored)[kinds]
    _add_values(table, heads[valued], relation.words, kinds[valued], tail.cells(valued), facts)
    labelling = np.isin(relation.words, [RDFS_LABEL, "rdfs:label"]) & ~ignored
    for cell in np.flatnonzero(labelling[kinds]).tolist():
        facts.labels.append((0, head.words[subjects[cell]], tail.words[tail.codes[cell]]))
    linked = ~(numeric | ignored | labelling)[kinds]
    tails = facts.entities(tail.words)[tail.codes[linked]]
    facts.link(heads[linked], facts.relations(relation.words)[kinds[linked]], tails)
    if not all(map(str.isdecimal, head.words)):
        _note_numeric_tails(relation.words, kinds[linked], tail.codes[linked], tail.words, facts)


def add_values(table: Table, facts: Facts) -> None:
    """A table of entity, attribute and value."""
    entity, attribute, value = _columns(
        table,
        facts,
        "values",
        entity=headings.IDS + headings.HEADS,
        attribute=headings.ATTRIBUTES,
        value=headings.VALUES,
    )
    rows = table.filled_rows()
    facts.report.remark(
        "left out", len(rows) - len(np.unique(value.rows)), f"rows of {table.source} without a value"
    )
    entities = facts.entities(entity.words)[table.by_row(entity, value.rows)]
    _add_values(table, entities, attribute.words, table.by_row(attribute, value.rows), value, facts)


def add_labels(table: Table, facts: Facts) -> None:
    ids = (*facts.settings.key, *headings.IDS, *headings.HEADS, "relation", "predicate", "attribute")
    id_, label = _columns(table, facts, "labels", id=ids, label=headings.LABELS)
    pairs = zip(table.by_row(id_, label.rows).tolist(), label.codes.tolist(), strict=True)
    facts.labels += [(-1, id_.words[thing], label.words[text]) for thing, text in pairs]


def _columns(table: Table, facts: Facts, layout: str, **roles: Sequence[str]) -> list[Column]:
    """By name, or else by position."""
    columns = list(filter(None, map(table.find, roles.values())))
    if len(columns) < len(roles):
        spare = [column for column in table.columns if column not in columns]
        if len(table.columns) != len(roles):
            raise LactError(f"{table.source}: a file of {layout} needs the columns {', '.join(roles)}.")
        columns = [table.find(names) or spare.pop(0) for names in roles.values()]
    _report(table, facts, layout, dict(zip(roles, columns, strict=True)))
    return columns


def _report(table: Table, facts: Facts, layout: str, roles: dict[str, Column | None]) -> None:
    used = {column.name: role for role, column in roles.items() if column}
    facts.report.read(table.source, len(table.filled_rows()), layout, used)
    spare = [column.name for column in table.columns if column.name not in used and len(column.rows)]
    facts.report.remark(
        "left out", len(spare), f"columns of {table.source} that {layout} do not use", quote(spare)
    )


def _add_values(
    table: Table, entities: Ints, names: list[str], kinds: Ints, value: Column, facts: Facts
) -> None:
    columns = []
    for own in groups_of(kinds):
        used, codes = np.unique(value.codes[own], return_inverse=True)
        column = replace(value, rows=value.rows[own], codes=codes.astype(np.int32))
        column = replace(
            column, name=names[kinds[own[0]]], words=[value.words[code] for code in used.tolist()]
        )
        required = facts.is_numeric(column.name)
        if facts.asked(facts.settings.ignore, column.name):
            facts.report.remark("left out", len(own), f"values of the ignored {quote(column.name)}")
        elif not facts.asked(facts.settings.links, column.name) and (
            measures := measure(table, column, required=required)
        ):
            columns.append((entities[own], measures))
        else:
            facts.link(entities[own], facts.relations([column.name]), facts.texts(column.words)[column.codes])
            facts.report.remark(
                "note", len(own), f"values of {quote(column.name)} are text, so it is a relation"
            )
    facts.add_measures(table, columns)


def _check_first_row(table: Table, rows: Ints) -> None:
    """A header with unusual names must not become a triple, nor an ordinary table a list of triples."""
    cells = [column.text_at(rows[0]) for column in table.columns]
    uses = [
        sum(
            int((column.codes == column.words.index(cell)).sum())
            for column in table.columns
            if cell in column.words
        )
        for cell in cells
    ]
    others_recur = len(rows) > 3 and any(2 * len(column.words) <= len(rows) + 2 for column in table.columns)
    # Headings are words in one case.
    one_case = any(all(map(case, cells)) for case in (str.islower, str.istitle, str.isupper))
    wordy = one_case and not any(map(str.isdigit, "".join(cells)))
    heading_like = any(
        folded(cell) in headings.LABELS or cell.lower().endswith(("_id", " id")) for cell in cells[::2]
    )
    if table.lines is not None and max(uses) == 1 and ((others_recur and wordy) or heading_like):
        raise LactError(
            f"{table.place(rows[0])}: {quote(cells)[:300]} looks like a header with unusual names. "
            f"{_KEY_CURE} If it is a triple, pass --no-header."
        )


def _note_numeric_tails(names: list[str], kinds: Ints, codes: Ints, words: list[str], facts: Facts) -> None:
    is_text = np.array([word[-1] > "9" or parse_number(word) == (None, None) for word in words], bool)
    cells, texts = np.bincount(kinds, minlength=len(names)), np.bincount(kinds, is_text[codes], len(names))
    numeric = [names[kind] for kind in np.flatnonzero((cells > 0) & (texts == 0))]
    what = (
        "relations have only numbers as tails, which are read as names. For values, pass --numbers RELATION"
    )
    facts.report.remark("note", len(numeric), what, quote(numeric))
