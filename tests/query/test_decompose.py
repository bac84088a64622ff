import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lact.query.decompose import Step, decompose, difficulty, merge_unions
from lact.query.shapes import SHAPES, TYPES, type_of
from lact.query.text import parse_query
from lact.query.tree import And, Entity, Or, Project, combine
from tests.support import numbered, plain_answers, queries


def test_table_s1():
    assert " ".join(TYPES) == "1p 2p 3p 2i 3i pi ip 2u up 2in 3in inp pin pni"
    steps = [decompose(SHAPES[name]) for name in TYPES]
    assert [len(each) for each in steps] == [1, 2, 3, 3, 5, 4, 4, 3, 4, 3, 5, 4, 4, 4]
    assert [difficulty(each) for each in steps] == [1, 1, 2, 2, 3, 3, 3, 2, 3, 2, 3, 3, 3, 3]


def test_steps_go_level_by_level_and_negation_folds_into_its_intersection(graph):
    assert decompose(parse_query('not r1(r0("e0")) and r2("e1")', graph)) == [
        Step("project", (Entity(0),), 0),
        Step("project", (Entity(1),), 4),
        Step("project", (0,), 2),
        Step("and not", (1, 2)),
    ]


@pytest.mark.parametrize(
    ("text", "merged"),
    [
        ("A and B or A and C", "A and (B or C)"),
        ("B and A or D or A and C", "A and (B or C) or D"),
        ("A or A and B", "A"),
        ("r0(A and not B or C and not B)", "r0(not B and (A or C))"),
        ("A and B or C and D", "A and B or C and D"),
    ],
)
def test_union_branches_merge(graph, text, merged):
    def parse(text):
        return parse_query(text.translate({ord(name): f'r1("e{n}")' for n, name in enumerate("ABCD")}), graph)

    assert merge_unions(parse(text)) == parse(merged)


@st.composite
def unions_with_shared_parts(draw):
    parts = st.sampled_from(draw(st.lists(queries(), min_size=2, max_size=4)))
    branches = draw(st.lists(st.lists(parts, min_size=1, max_size=3), min_size=2, max_size=4))
    return combine(Or, [combine(And, branch) for branch in branches])


@settings(max_examples=300)
@given(queries() | unions_with_shared_parts())
def test_running_the_steps_gives_the_answers(graph, query):
    triples, entities = numbered(graph, "train"), len(graph.entities)
    results = []
    for operation, operands, relation, _ in decompose(query):
        sets = [{each.number} if isinstance(each, Entity) else results[each] for each in operands]
        assert len(sets) == {"project": 1, "not": 1, "anything": 0}.get(operation, 2)
        if operation == "project":
            results.append(
                plain_answers(Project(relation, Or((*map(Entity, sets[0]), Entity(-1)))), triples, 0)
            )
        elif operation in ("not", "anything"):
            results.append(set(range(entities)).difference(*sets))
        else:
            results.append({"and": set.__and__, "or": set.__or__, "and not": set.__sub__}[operation](*sets))
    assert (results[-1] if results else {merge_unions(query).number}) == plain_answers(
        query, triples, entities
    )


def test_a_type_is_a_shape_in_any_order(graph):
    assert [type_of(shape) for shape in SHAPES.values()] == list(SHAPES)
    assert type_of(parse_query('not r0("e1") and r1(^r2("e3"))', graph)) == "pin"
    assert type_of(parse_query('not r0("e1")', graph)) == "other"
