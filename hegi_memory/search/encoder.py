"""Runs a BERT-style sentence-transformers model with numpy alone.

The weights are mapped, not loaded. Nine tenths of a multilingual model is its word table, of
which only the rows in use ever reach memory.
"""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hegi_memory.errors import InputError

Array = NDArray[Any]

FILES = ("config.json", "1_Pooling/config.json", "model.safetensors")
VOCABULARIES = ("sentencepiece.bpe.model", "tokenizer.json")
"""One is enough. For a multilingual model the first takes 56 MB of memory, the second 400."""
_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_WORDS = "embeddings.word_embeddings.weight"
_MOST_PIECES = 256


class Encoder:
    def __init__(self, folder: Path) -> None:
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise InputError(f"{folder} is not a sentence-transformers model: no {missing[0]}")
        config = json.loads((folder / "config.json").read_bytes())
        kind = (config.get("model_type"), config.get("hidden_act"))
        if kind not in (("bert", "gelu"), ("xlm-roberta", "gelu")):
            raise InputError(f"{folder} holds a {kind[0]} model, not a BERT or XLM-RoBERTa one")
        pooling = json.loads((folder / "1_Pooling/config.json").read_bytes())
        self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        self._first_position = 0 if kind[0] == "bert" else config["pad_token_id"] + 1
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        stored = _tensors(folder / "model.safetensors")
        self._words = stored.pop(_WORDS)
        self._weights = {name: _floats(tensor) for name, tensor in stored.items()}
        self._split = _splitter(folder)

    def encode(self, texts: Sequence[str]) -> Array:
        """One unit vector for each text. Texts of equal length go together, so none is padded."""
        split = [self.pieces(text) for text in texts]
        vectors = np.empty((len(texts), self._words.shape[1]), np.float32)
        for length in set(map(len, split)):
            places = [at for at, ids in enumerate(split) if len(ids) == length]
            vectors[places] = self._forward(np.array([split[at] for at in places]))
        return unit(vectors)

    def pieces(self, text: str) -> list[int]:
        """The ids of the text's word pieces, between the marks for its start and end."""
        # A lone surrogate is not UTF-8, and a tokenizer refuses it.
        ids = self._split(text[: _MOST_PIECES * 8].encode("utf-8", "replace").decode())
        return [*ids[:-1][: _MOST_PIECES - 1], ids[-1]]

    def piece_vectors(self, ids: Sequence[int]) -> Array:
        """What each piece means out of context, as unit vectors."""
        return unit(_floats(self._words[list(ids)]))

    def _forward(self, ids: Array) -> Array:
        count, length = ids.shape
        positions = self._weights["embeddings.position_embeddings.weight"][self._first_position :]
        x = _floats(self._words[ids]) + positions[:length]
        x += self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._normalise("embeddings", x.reshape(count * length, -1))
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attend(f"{layer}.attention.self", x, count)
            x = x + self._linear(f"{layer}.attention.output.dense", attended)
            x = self._normalise(f"{layer}.attention.output", x)
            inner = _gelu(self._linear(f"{layer}.intermediate.dense", x))
            x = self._normalise(f"{layer}.output", x + self._linear(f"{layer}.output.dense", inner))
        x = x.reshape(count, length, -1)
        pooled: Array = x[:, 0] if self._first_token else x.mean(axis=1)
        return pooled

    def _attend(self, name: str, x: Array, count: int) -> Array:
        shape = (count, len(x) // count, self._heads, -1)
        query, key, value = (
            self._linear(f"{name}.{part}", x).reshape(shape).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / math.sqrt(query.shape[-1])
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Array = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(1, 2).reshape(x.shape)

    def _linear(self, name: str, x: Array) -> Array:
        result: Array = x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _normalise(self, name: str, x: Array) -> Array:
        x = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + self._epsilon)
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        result: Array = x * scale + shift
        return result


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def _splitter(folder: Path) -> Callable[[str], list[int]]:
    compact, general = (folder / name for name in VOCABULARIES)
    if compact.is_file():
        from sentencepiece import SentencePieceProcessor

        model = SentencePieceProcessor(model_proto=compact.read_bytes())
        # XLM-RoBERTa numbers its start 0, its end 2 and the unknown 3, and shifts the rest by one.
        return lambda text: [0, *(piece + 1 if piece else 3 for piece in model.encode(text)), 2]
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_str(general.read_text("utf-8"))
    if hasattr(tokenizer, "compile"):  # since 1.0
        tokenizer = tokenizer.compile()

    def split(text: str) -> list[int]:
        found = tokenizer.encode(text)
        return [int(i) for i, real in zip(found.ids, found.attention_mask, strict=True) if real]

    return split


def _gelu(x: Array) -> Array:
    result: Array = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return result


def _tensors(path: Path) -> dict[str, Array]:
    """The `safetensors` package cannot give numpy a bfloat16 tensor."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int(data[:8].view("<u8")[0])
    found = {}
    for name, about in json.loads(data[8:start].tobytes()).items():
        if name.startswith(("embeddings.", "encoder.")) and about["dtype"] in _TYPES:
            first, last = (start + offset for offset in about["data_offsets"])
            found[name] = data[first:last].view(_TYPES[about["dtype"]]).reshape(about["shape"])
    return found


def _floats(tensor: Array) -> Array:
    if tensor.dtype == np.uint16:  # bfloat16 is the upper half of a float32
        return (tensor.astype(np.uint32) << 16).view(np.float32)
    return np.require(tensor, np.float32, "A")
