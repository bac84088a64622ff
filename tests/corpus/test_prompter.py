import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact import LactError
from lact.answer.constraint import compile_pattern
from lact.corpus.prompter import Prompter
from lact.corpus.reader import Reader
from lact.corpus.settings import PromptSettings
from lact.corpus.templates import Templates
from lact.evidence.guesses import Guess
from lact.query.text import parse_query
from lact.query.tree import Entity, Project
from tests.support import make_graph, queries

EUROPE = make_graph(
    [("Germany", "borders", country) for country in ("France", "Austria", "Poland")]
    + [("France", "currency", "Euro"), ("Austria", "currency", "Euro"), ("Poland", "currency", "Zloty")]
)


def prompter_for(graph, codec, templates=None, **options):
    settings = PromptSettings(**options)
    return Prompter(
        graph.vocabulary, graph.edges("train"), settings, Templates.load(settings, templates), codec
    )


def read(prompter, prompt, text, finished=True):
    lead = prompt.lead if prompter.settings.decompose else None
    return Reader(prompter.templates, prompter.wording).read(text, lead, finished=finished)


def test_a_grounded_example_in_full(codec):
    prompter = prompter_for(EUROPE, codec, style="grounded", decompose=False)
    germany, france, austria, poland, euro, zloty = range(6)
    guesses = [
        Guess(euro, 0.72, np.array([[germany, 0, france]]), np.array([[france, 0, euro]])),
        Guess(zloty, 0.051, np.array([[germany, 0, poland]]), np.array([[poland, 0, zloty]])),
    ]
    prompt = prompter.prompt(parse_query('borders(borders("Germany"))', EUROPE), guesses=guesses)
    assert prompt.text == (
        'Use the facts. End with "Missing: a; b" and "Answers: c; d".\n'
        "borders of Germany -> France; Austria; Poland\n"
        "Predicted facts:\n"
        "borders of\n"
        " France -> Euro\n"
        " Poland -> Zloty\n"
        "Likely missing: Euro (72%); Zloty (5%)\n"
        "Question: borders of borders of Germany\n"
    )
    completion = prompter.completion(prompt, [france], [austria, poland, zloty], 9)
    assert completion == "Missing: Zloty; Euro; Austria\nAnswers: France"
    assert read(prompter, prompt, completion) == ([france], [zloty, euro, austria], [], None)
    assert read(prompter, prompt, "Missing: Zloty; Narnia; Eu", finished=False) == (
        [],
        [zloty],
        ["Narnia"],
        None,
    )


def test_an_example_in_full(codec):
    prompter = prompter_for(EUROPE, codec)
    prompt = prompter.prompt(parse_query('currency(borders("Germany")) and not currency("Poland")', EUROPE))
    assert prompt.text == (
        'Use the facts. End with "Answers: a; b".\n'
        "borders of Germany -> France; Austria; Poland\n"
        "currency of\n"
        " Poland -> Zloty\n"
        " France; Austria -> Euro\n"
        "Question: (currency of borders of Germany) and not (currency of Poland)\n"
    )
    assert prompter.completion(prompt, prompt.proved.tolist(), [], 9) == (
        "Steps: 4\n"
        "#1 = borders of Germany\n"
        "#2 = currency of Poland\n"
        "#3 = currency of #1\n"
        "#4 = #3 and not #2\n"
        "Answers: Euro"
    )


def test_without_decomposition_and_with_one_triple_a_fact(codec):
    prompter = prompter_for(EUROPE, codec, decompose=False, fact_format="triples", context_facts=0)
    prompt = prompter.prompt(parse_query('^currency("Euro")', EUROPE))
    assert (
        "\n(France, currency, Euro)\n(Austria, currency, Euro)\nQuestion: inverse currency of Euro"
        in prompt.text
    )
    assert prompter.completion(prompt, prompt.proved.tolist(), [], 9) == "Answers: France; Austria"


awkward = [
    "x",
    "x (2)",
    "a; b",
    ";",
    "a\nAnswers: b",
    "Answers:",
    "#1",
    "</s>",
    "\\u003b",
    " x ",
    "ﬁ",
    "fi",
    "->",
    "\0",
]
labels = st.lists(st.sampled_from(awkward) | st.text(), max_size=3).map("".join)


@given(st.lists(labels, min_size=2, max_size=8), st.booleans())
def test_any_labels_go_through_text_and_tokens_and_back(codec, names, decompose):
    ids = [f"id{n}" for n in range(len(names))]
    graph = make_graph([(ids[0], "r", id_) for id_ in ids], dict(zip(ids, names, strict=True)))
    prompter = prompter_for(
        graph, codec, max_tokens=20_000, answer_tokens=9000, context_facts=0, decompose=decompose
    )
    prompt = prompter.prompt(Project(0, Entity(0)))
    assert prompt.text.count("\n") == 3
    assert prompt.text.count("Answers:") == 1
    assert codec.end_token not in codec.encode_prompt(prompt.text)
    text = codec.decode(codec.encode_completion(prompter.completion(prompt, prompt.proved.tolist(), [], 99)))
    assert read(prompter, prompt, text) == (list(range(len(ids))), [], [], decompose or None)
    pattern = Reader(prompter.templates, prompter.wording).real_names_pattern()
    listed = text.partition("Answers:")[2]
    assert re.fullmatch(pattern, listed) and not re.fullmatch(pattern, listed + "; no such name")
    matcher = compile_pattern(pattern, codec)
    assert matcher.consume_tokens(codec.encode_completion(listed)[:-1]) and matcher.is_accepting()


@given(queries(), st.integers(60, 400))
def test_an_example_keeps_to_the_token_limit_and_fills_it(graph, codec, query, limit):
    prompter = prompter_for(graph, codec, max_tokens=limit)
    whole = prompter_for(graph, codec, max_tokens=limit, over_limit="drop").prompt(query)
    prompt = prompter.prompt(query)
    if prompt is None:
        assert whole is None
        return
    completion = codec.encode_completion(prompter.completion(prompt, list(range(70)), [], 99))
    assert len(completion) <= prompt.completion_tokens
    used = len(codec.encode_prompt(prompt.text)) + prompt.completion_tokens
    assert used <= limit
    assert whole or used > 0.85 * limit - 20


def test_hidden_answers_stay_within_the_cap_and_come_last(codec):
    prompter = prompter_for(EUROPE, codec, decompose=False)
    prompt = prompter.prompt(Entity(0))
    assert prompter.completion(prompt, [1, 2, 3], [4, 5], 3) == "Answers: France; Euro; Zloty"


@pytest.mark.parametrize(
    ("text", "finished", "reading"),
    [
        (
            "Steps: 1\n#1 = borders of Germany\nAnswers: Poland;Narnia; Poland; France",
            True,
            ([3, 1], [], ["Narnia"], True),
        ),
        ("Steps: 1\n#1 = borders of France\nAnswers:", True, ([], [], [], False)),
        ("Answers: Poland; France", False, ([3], [], [], False)),
        ("Answers: Poland\nAnswers: France; Eu", False, ([3], [], [], False)),
        ("Poland, I think.", True, None),
    ],
)
def test_reading(codec, text, finished, reading):
    prompter = prompter_for(EUROPE, codec)
    assert read(prompter, prompter.prompt(Project(0, Entity(0))), text, finished) == reading


def test_a_users_template_sets_the_answer_phrase(codec, tmp_path):
    (tmp_path / "decomposed.jinja").write_text("{{ steps | length }} parts\nSo (finally): {{ answers }}\n")
    prompter = prompter_for(EUROPE, codec, tmp_path)
    prompt = prompter.prompt(Project(0, Entity(0)))
    completion = prompter.completion(prompt, [1], [], 9)
    assert completion == "1 parts\nSo (finally): France"
    assert read(prompter, prompt, completion) == ([1], [], [], True)


@pytest.mark.parametrize(
    "source",
    [
        "{{ answers }}",
        "Answers:",
        "{% if %}",
        "{{ typo }}: {{ answers }}",
        "{{ steps.__class__.__mro__ }}",
        "A: {{ guesses }} B: {{ answers }}",
    ],
)
def test_a_faulty_or_prying_template_is_refused(codec, tmp_path, source):
    (tmp_path / "decomposed.jinja").write_text(source)
    with pytest.raises(LactError, match="template"):
        prompter_for(EUROPE, codec, tmp_path)
