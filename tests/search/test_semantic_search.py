"""A small random model shows the plumbing. The default one is tested where it is in the cache."""

import json
import sys
from contextlib import closing

import numpy as np
import pytest

from hegi_memory.errors import TransientError
from hegi_memory.model.memory import Memory
from hegi_memory.search import models
from hegi_memory.search.encoder import Encoder
from hegi_memory.search.index import Index
from support.agent import Agent

WORDS = ["[UNK]", "[CLS]", "[SEP]", "car", "automobile", "garage", "tea", "kettle", "kitchen"]
WIDTH = 32


def write_model(folder, dtype="F32"):
    """One BERT layer, for which `car` and `automobile` are the same word."""
    random = np.random.default_rng(0)
    tensors = {
        f"embeddings.{name}_embeddings.weight": random.normal(size=(rows, WIDTH)) * scale
        for name, rows, scale in (
            ("word", len(WORDS), 1),
            ("position", 256, 0.1),
            ("token_type", 2, 0),
        )
    }
    words = tensors["embeddings.word_embeddings.weight"]
    words[4], words[:3] = words[3], words[:3] * 0.01
    layer = "encoder.layer.0."
    linear = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in (*linear, "attention.output.dense", "intermediate.dense", "output.dense"):
        tensors[f"{layer}{name}.weight"] = random.normal(size=(WIDTH, WIDTH)) * 0.05
        tensors[f"{layer}{name}.bias"] = np.zeros(WIDTH)
    for name in ("embeddings", f"{layer}attention.output", f"{layer}output"):
        tensors[f"{name}.LayerNorm.weight"] = np.ones(WIDTH)
        tensors[f"{name}.LayerNorm.bias"] = np.zeros(WIDTH)
    header, body = {}, b""
    for name, tensor in tensors.items():
        exact = tensor.astype("<f4")
        forms = {
            "F32": exact,
            "F16": exact.astype("<f2"),
            "BF16": (exact.view("<u4") >> 16).astype("<u2"),
        }
        span = [len(body), len(body := body + forms[dtype].tobytes())]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": span}
    head = json.dumps(header).encode()
    (folder / "1_Pooling").mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + body)
    shape = {"num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-12}
    vocabulary = {word: at for at, word in enumerate(WORDS)}
    pieces = {
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 99,
    }
    files = {
        "config.json": {"model_type": "bert", "hidden_act": "gelu", **shape},
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {"type": "WordPiece", "vocab": vocabulary, **pieces},
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return str(folder)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "my model")


def fill(index, texts, how="sync"):
    getattr(index, how)(dict.fromkeys(texts, 1), lambda text: [Memory(text, text, "")])


def test_embeddings_find_what_words_cannot(model):
    plain, fused = Index(), Index(model=model)
    for index in (plain, fused):
        fill(index, ["car garage", "tea kettle", "kitchen"])

    assert plain.search("automobile", 1) == []
    assert [hit.memory.text for hit in fused.search("automobile", 1)] == ["car garage"]
    assert [len(fused.search(text, 1)) for text in ("", "\ud800", "tea " * 9000)] == [0, 1, 1]


@pytest.mark.parametrize("dtype", ["F16", "BF16"])
def test_half_precision_weights_give_the_same_vectors(tmp_path, model, dtype):
    half, texts = write_model(tmp_path / dtype, dtype), ["tea", "car garage"]

    assert np.allclose(*(models.load(name).encode(texts) for name in (model, half)), atol=0.02)


def test_a_memory_is_embedded_once_through_restarts_and_rebuilds(tmp_path, model, monkeypatch):
    encoded, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda s, t: encoded.extend(t) or encode(s, t))

    for texts, how in ((["car"], "sync"), (["car", "tea"], "sync"), (["car", "tea"], "rebuild")):
        with closing(Index(tmp_path / "index.db", model=model)) as index:
            fill(index, texts, how)
            assert index.search("automobile", 1)[0].memory.text == "car"

    assert (encoded.count("car"), encoded.count("tea")) == (1, 1)


def test_the_worker_embeds_what_was_kept_before_and_a_turn_uses_it(world, model):
    world.remember("car")
    world.configure(search={"semantic": True, "model": model}, recall={"timeout_seconds": 60})

    world.run_once()

    assert ") car" in Agent(world.home).ask("automobile")


def test_a_model_that_cannot_load_stops_the_gate_is_told_and_leaves_turns_their_words(world):
    world.remember("Releases go out on Tuesdays.")
    world.configure(search={"semantic": True, "model": "./gone"}, recall={"timeout_seconds": 60})

    world.run_once()
    world.propose("Lunch is at noon.")
    world.reply("remember")

    assert "no config.json" in world.problems()["search"] and len(world.kept()) == 1
    assert "Tuesdays" in Agent(world.home).ask("When do releases go out?")


def test_a_missing_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)

    with pytest.raises(TransientError, match=r"tokenizers is missing.*\[semantic\]"):
        models.load(model)


def test_the_default_model_matches_across_languages():
    try:
        models.load(models.DEFAULT, download=False)
    except TransientError:
        pytest.skip(f"{models.DEFAULT} is not in the Hugging Face cache")
    index, seminar = Index(model=models.DEFAULT), "세미나는 화요일 오후에 한다."
    fill(index, [seminar, "초고는 Zotero에 정리한다.", "Lunch is catered by the canteen."])

    best, second = index.search("Which day is the seminar?", 2)

    assert best.memory.text == seminar
    assert best.signals["similarity"] > 0.4 > second.signals["similarity"]
