import copy

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from lact.answer.backend import Choice
from lact.answer.decoder import Decoder, Job
from tests.support import ARCHITECTURES

STOP = 1
TOKENS = st.lists(st.integers(2, 11), min_size=1, max_size=12)


@pytest.fixture(scope="module", params=[name for name, (_, packs) in ARCHITECTURES.items() if packs])
def model(request):
    torch.manual_seed(0)
    config = getattr(transformers, f"{request.param}Config")
    return AutoModelForCausalLM.from_config(
        config(vocab_size=12, initializer_range=0.3, **ARCHITECTURES[request.param][0])
    ).eval()


def greedy(model, prompt, limit):
    written = []
    while len(written) < limit and STOP not in written:
        written.append(model(torch.tensor([prompt + written])).logits[0, -1].argmax().item())
    return written


@settings(max_examples=8)
@given(
    stem=TOKENS,
    repeats=st.sampled_from([0, 2, 30]),
    tails=st.lists(TOKENS, min_size=1, max_size=4),
    data=st.data(),
)
def test_guesses_batches_and_shared_prefixes_change_no_token_or_likelihood(model, stem, repeats, tails, data):
    decoder, jobs, expected = Decoder(copy.deepcopy(model), [STOP], speculates=True), [], []
    for tail in tails:
        prompt, limit = stem * repeats + tail, data.draw(st.integers(0, 14))
        expected.append(greedy(model, prompt, limit))
        jobs.append(Job(prompt, limit, expected[-1][: data.draw(st.integers(0, 14))] + data.draw(TOKENS)))
    # The second call starts from texts that the first left.
    assert decoder.generate(jobs) == decoder.generate(jobs) == expected

    context = jobs[0].prompt + data.draw(TOKENS)[1:]
    for option, score in zip(tails, decoder.score(Choice(context, tails)), strict=True):
        labels = torch.tensor([[-100] * len(context) + option])
        loss = model(torch.tensor([context + option]), labels=labels).loss.item()
        assert score == pytest.approx(-loss * len(option), abs=1e-3)


def test_a_right_guess_saves_passes_and_a_held_prompt_is_not_read_again(model):
    prompt, passes = list(range(2, 12)) * 3, []
    decoder = Decoder(own := copy.deepcopy(model), [], speculates=True)
    (written,) = decoder.generate([Job(prompt, 10, [])])
    own.get_input_embeddings().register_forward_pre_hook(lambda _, given: passes.append(given[0].numel()))
    assert decoder.generate([Job(prompt, 10, written)]) == [written]
    decoder.score(Choice(prompt, [[3, 4], [5]]))
    assert passes == [10, 3]
