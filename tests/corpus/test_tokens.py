import json

import pytest

import lact
from lact.corpus.settings import SMALL_MODEL
from lact.corpus.tokens import Codec
from tests.support import read_jsonl


@pytest.fixture(scope="module")
def sentencepiece_model(tmp_path_factory, tiny_model):
    """A tokenizer of LLaMA-2's kind: spaces become part of a piece, and a text gets one in front."""
    from tokenizers import SentencePieceBPETokenizer
    from transformers import AutoConfig, LlamaTokenizer

    pieces = SentencePieceBPETokenizer()
    specials = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    words = [f"{label}; inverse of" for label in lact.load_graph("geo").entities.labels]
    pieces.train_from_iterator(words, vocab_size=2000, special_tokens=specials)
    trained = json.loads(pieces.to_str())["model"]
    folder = tmp_path_factory.mktemp("sentencepiece")
    merges = [tuple(pair) for pair in trained["merges"]]
    LlamaTokenizer(
        vocab=trained["vocab"], merges=merges, add_bos_token=True, add_eos_token=True
    ).save_pretrained(folder)
    AutoConfig.from_pretrained(tiny_model).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("name", [SMALL_MODEL, f"{SMALL_MODEL}-Instruct", "sentencepiece"])
def test_real_tokenizers_keep_to_the_limit_and_lose_no_text(name, sentencepiece_model, tmp_path):
    name = sentencepiece_model if name == "sentencepiece" else name
    lact.build_corpus("geo", tmp_path / "c.jsonl", model=name, examples=600, max_tokens=400)
    codec, rows = Codec(name), read_jsonl(tmp_path / "c.jsonl")
    assert len(rows) == 600
    for row in rows:
        prompt, completion = codec.encode_prompt(row["prompt"]), codec.encode_completion(row["completion"])
        counted = codec.count(row["prompt"]) + codec.count(row["completion"]) + codec.overhead
        assert counted - 6 <= len(prompt) + len(completion) <= min(counted, 400)
        assert codec.decode(completion) == row["completion"]


def test_a_chat_model_gets_a_users_turn_and_ends_its_own():
    codec = Codec(f"{SMALL_MODEL}-Instruct")
    text = codec.tokenizer.decode(codec.encode_prompt("Q\n") + codec.encode_completion("A"))
    assert text.endswith("<|im_start|>user\nQ\n<|im_end|>\n<|im_start|>assistant\nA<|im_end|>")


def test_a_base_prompt_has_the_opening_token_and_no_end_token(sentencepiece_model):
    codec = Codec(sentencepiece_model)
    tokens = codec.encode_prompt("Spain\n")
    assert tokens[0] == codec.tokenizer.bos_token_id
    assert codec.end_token not in tokens
