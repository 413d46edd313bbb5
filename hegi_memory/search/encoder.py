"""Runs a BERT-style sentence-transformers model with numpy alone.

The weights are mapped, not loaded. Nine tenths of a multilingual model is its word table, of
which only the rows in use ever reach memory.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from hegi_memory.errors import InputError

Array = NDArray[Any]

FILES = ("config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json")
_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_WORDS = "embeddings.word_embeddings.weight"
_MOST_TOKENS = 256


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
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()

    def encode(self, texts: Sequence[str]) -> Array:
        """One unit vector for each text. Texts of equal length go together, so none is padded."""
        tokens = [self._tokens(text) for text in texts]
        vectors = np.empty((len(texts), self._words.shape[1]), np.float32)
        for length in set(map(len, tokens)):
            places = [at for at, ids in enumerate(tokens) if len(ids) == length]
            vectors[places] = self._forward(np.array([tokens[at] for at in places]))
        unit: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def _tokens(self, text: str) -> list[int]:
        encoding = self._tokenizer.encode(text[: _MOST_TOKENS * 8])
        ids = [
            token for token, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real
        ]
        return [*ids[:-1][: _MOST_TOKENS - 1], ids[-1]]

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
