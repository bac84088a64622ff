"""SPARQL against pyoxigraph."""

import json
import random
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lact
from lact import LactError
from lact.query.text import parse_query
from tests.support import oracle_and_store, read_jsonl, write_jsonl

PREFIX = "PREFIX : <http://example.org/> "
ENTITIES, RELATIONS = 24, 4


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    draw = random.Random(0)
    lines = [
        f":e{n % ENTITIES} :r{draw.randrange(RELATIONS)} :e{draw.randrange(ENTITIES)} ." for n in range(190)
    ]
    lines += [f':e{n} :status "s{n % 3}" ; a :Kind{n % 2} .' for n in range(ENTITIES)]
    return oracle_and_store(tmp_path_factory.mktemp("rdf"), PREFIX + "\n".join(lines))


def ours(oracle, query):
    return {answer["id"] for answer in oracle.ask(query)["answers"]}


def theirs(store, query):
    return {row[0].value if row[0] else None for row in store.query(query)}


class Writer:
    """Random patterns. With `tangled`, variables are reused, which makes cycles and odd scopes."""

    def __init__(self, seed, tangled=False):
        self.draw, self.numbers, self.tangled = random.Random(seed), count(), tangled

    def variable(self):
        return f"?{self.draw.choice('xyz')}" if self.tangled else f"?v{next(self.numbers)}"

    def entity(self):
        return f":e{self.draw.randrange(ENTITIES)}"

    def path(self):
        forms = ["{}"] * 6 + ["^{}", "{}/{}", "^({}/^{})", "{}|^{}", "({}|{})/{}"]
        return self.draw.choice(forms).format(*(f":r{self.draw.randrange(RELATIONS)}" for _ in range(3)))

    def edge(self, one, other):
        return "{1} {0} {2} .".format(self.path(), *self.draw.sample([one, other], 2))

    def group(self, variable, depth, in_exists=False):
        positive, negative = self.parts(variable, depth, in_exists)
        self.draw.shuffle(positive)
        for part in negative:
            anywhere = self.tangled or part.startswith("FILTER")
            positive.insert(self.draw.randint(0, len(positive)) if anywhere else len(positive), part)
        return "{ " + " ".join(positive) + " }"

    def parts(self, variable, depth, in_exists):
        draw, positive, negative = self.draw, [], []
        for _ in range(draw.choice([1, 1, 2])):
            kind, other = draw.randrange(9 if depth else 4), self.variable()
            if kind < 2:
                positive.append(self.edge(variable, self.entity()))
            elif kind == 2:
                positive.append(self.edge(variable, draw.choice([other, "[]"])))
            elif kind == 3:
                ends = [f':status "s{draw.randrange(3)}"', f"a :Kind0 ; :r0 [ :r1 {self.entity()} ]"]
                positive.append(f"{variable} {draw.choice(ends)} .")
            elif kind < 8:
                edges = [self.edge(variable, other) for _ in range(2)]
                more, fewer = self.parts(other, depth - 1, in_exists)
                positive += [edges[0] if kind < 7 else "{{ {} }} UNION {{ {} }}".format(*edges), *more]
                negative += fewer
            else:
                branches = (self.group(variable, depth - 1, in_exists) for _ in range(draw.randint(1, 3)))
                positive.append(" UNION ".join(branches))
        if depth and (kind := draw.randrange(9)) < 4:
            if kind == 0 and (self.tangled or not in_exists):
                negative.append("MINUS " + self.group(variable, depth - 1, in_exists))
            elif kind < 3:
                word = draw.choice(["NOT EXISTS", "NOT EXISTS", "EXISTS"])
                negative.append(f"FILTER {word} {self.group(variable, depth - 1, True)}")
            else:
                negative.append(f"FILTER({variable} != {self.entity()} && {variable} NOT IN (:e1, :e2))")
        return positive, negative

    def query(self):
        """pyoxigraph lists every match of a pattern, so a long one would take it minutes."""
        while (group := self.group("?x", self.draw.randint(1, 3))).count(":r") > 9:
            pass
        return f"{PREFIX} SELECT DISTINCT ?x WHERE {group}"


def test_a_thousand_random_queries_have_pyoxigraphs_answers(both):
    oracle, store = both
    partial = 0
    for seed in range(1000):
        query = Writer(seed).query()
        expected = theirs(store, query)
        assert ours(oracle, query) == expected, query
        partial += 0 < len(expected) < ENTITIES
    assert partial > 400


def test_a_tangled_query_is_refused_or_right(both):
    oracle, store = both
    answered = 0
    for seed in range(1500):
        query = Writer(seed, tangled=True).query()
        try:
            answers = ours(oracle, query)
        except LactError as error:
            assert "is not supported" in str(error), query
            continue
        assert answers == theirs(store, query), query
        answered += 1
    assert 300 < answered < 1200


@pytest.mark.parametrize(
    "query",
    [
        "select * {?x :r0 :e1, :e1; }",
        "# note\nBASE <http://example.org/> SELECT REDUCED $x { ?x <r0>/<r1> _:b. _:b :status '''s1''' }",
        'SELECT ?x { VALUES ?y {:e1 :e2} ?y :r1 ?x FILTER(!(?x=:e3) || NOT EXISTS {?x :status "s\\u0030"}) }',
        "SELECT ?x { ?x :r0 :e3 MINUS { ?x :r1 ?y . ?y a :Kind0 } ?x :r2 ?y }",
        "SELECT ?x { [ :r0 ?x ; :status 's0'^^<http://www.w3.org/2001/XMLSchema#string> ] }",
    ],
)
def test_spellings(both, query):
    assert ours(both[0], PREFIX + query) == theirs(both[1], PREFIX + query)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT ?x { ?x :r0 ?y . ?y :r1 ?x }", r"The cycle through \?x"),
        ("SELECT ?x { ?x :r0 ?x }", "cycle"),
        ("SELECT ?x { ?x :r0 ?y MINUS { ?x :r1 ?y } }", "cycle"),
        ("SELECT ?x { ?x :r0 :e1 . ?y :r0 :e1 }", r"does not join \?y to \?x"),
        ("SELECT ?x { ?x :r0 :e1 MINUS { ?y :r0 :e1 } }", "MINUS that shares no variable"),
        ("SELECT ?x { { ?x :r0 :e1 } UNION { ?y :r0 :e1 } }", r"leaves \?x unbound"),
        ("SELECT ?z { ?x :r0 :e1 }", r"\?z is in no triple pattern"),
        ("SELECT ?x ?y { ?x :r0 ?y }", "more than one variable"),
        ("SELECT * { ?x :r0 ?y }", "more than one variable"),
        ("SELECT (COUNT(?x) AS ?n) { ?x :r0 ?y }", "COUNT in SELECT"),
        ("SELECT ?x { ?x ?p :e1 }", "variable as a predicate"),
        ("SELECT ?x { ?x :r0 :e1 ; ?p :e1 }", "variable as a predicate"),
        ("SELECT ?x { ?x :r0+ :e1 }", r"path operator \+"),
        ("SELECT ?x { ?x :r0* :e1 }", r"path operator \*"),
        ("SELECT ?x { ?x !:r0 :e1 }", "path operator !"),
        ("SELECT ?x { ?x :r0 ?y optional { ?y :r1 ?z } }", "OPTIONAL is not"),
        ("SELECT ?x { ?x :r0 ?y } ORDER BY ?y", "ORDER BY is not"),
        ("SELECT ?x { ?x :r0 ?y } LIMIT 1 OFFSET 1", "OFFSET is not"),
        ("SELECT ?x FROM <g> { ?x :r0 ?y }", "FROM is not"),
        ("SELECT ?x { SERVICE <g> { ?x :r0 ?y } }", "SERVICE is not"),
        ("SELECT ?x { { SELECT ?x { ?x :r0 ?y } } }", "subquery"),
        ("SELECT ?x { ?x :r0 ?y FILTER regex(?y, 'a') }", "function REGEX"),
        ("SELECT ?x { ?x rdfs:label ?y }", "rdfs:label"),
        ("ASK { ?x :r0 ?y }", "ASK is not"),
        ("SELECT ?x { ?x :r0 ?y ?y :r1 :e1 }", r"Syntax error at character 23 .*\n.*\n {24}\^"),
        ("SELECT ?x { ?x :r0 ?y", "ends too soon"),
        ("SELECT ?x { ?x :staus 's0' }", 'Did you mean "status"'),
        ("SELECT ?x { ?x <http://example.com/r0> :e1 }", "Unknown relation"),
        ("SELECT ?x " + "{" * 9000 + "}" * 9000, "levels deep"),
        (
            "SELECT ?x {" + "".join(f"?{'x' * (n == 0) or n} :r0 ?{n + 1} ." for n in range(3000)) + "}",
            "levels deep",
        ),
        ("SELECT ?x { ?x " + "/".join([":r0"] * 9000) + " :e1 }", "levels deep"),
        ("SELECT ?x { ?x " + "/".join(["(:r0|:r1)"] * 40) + " :e1 }", "more than 2000 parts"),
    ],
    ids=lambda text: text[:60],
)
def test_the_rest_is_refused_by_name(both, query, message):
    with pytest.raises(LactError, match=message):
        both[0].ask(query)


WORDS = (
    "{ } ( ) [ ] . ; , / | ^ ! = < ?x ?y :r0 :e1 a 5 's0' \\ UNION MINUS FILTER NOT EXISTS VALUES IN LIMIT"
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9))
def test_any_text_gives_answers_or_a_clear_error(both, words):
    query = f"{PREFIX} SELECT ?x {{ ?x :r0 ?y {' '.join(words)} }}"
    try:
        answers = ours(both[0], query)
    except LactError:
        return
    assert answers == theirs(both[1], query)


def test_a_graph_from_tables_takes_names_in_any_namespace(graph):
    expected = parse_query('r0("e1") and not ^r1("e2")', graph)
    for first, second in (("<e1> <r0>", ":r1 :e2"), ('"e1" ex:r0', "ex:r1 'e2'")):
        query = f"PREFIX ex: <http://example.org/> SELECT ?x {{ {first} ?x MINUS {{ ?x {second} }} }}"
        assert parse_query(query, graph) == expected


def test_limit_holds_in_every_command(command, linked_run, tmp_path):
    query = "SELECT ?x { ?x :lives :town0 } LIMIT 3"
    result = json.loads(command("lact", "ask", linked_run, query, "--json", "--top", 9)[1])
    assert [answer["status"] for answer in result["answers"]] == ["known"] * result["total"] == ["known"] * 3
    lact.answer_queries(
        linked_run, write_jsonl(tmp_path / "q.jsonl", [{"query": query}]), tmp_path / "p.jsonl"
    )
    assert read_jsonl(tmp_path / "p.jsonl")[0]["answers"] == [answer["id"] for answer in result["answers"]]
