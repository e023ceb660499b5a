"""Semantic similarity of texts, by a small sentence-embedding model. It only orders a shortlist, and never decides."""

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tabyard.core.settings import Settings
from tabyard.errors import ModelFailed

_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_MAX_TOKENS = 48
_BATCH = 64
_MAX_CACHED_TEXTS = 20_000
_lock = threading.Lock()


def is_available(settings: Settings) -> bool:
    return settings.semantic and all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


def fetch(model: str) -> list[Path]:
    """The paths of the model's weights and tokenizer, which are downloaded only if they are not on disk yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(model).is_dir():
        return [Path(model, name) for name in (_WEIGHTS, _TOKENIZER)]
    cached = {name: try_to_load_from_cache(model, name) for name in (_WEIGHTS, _TOKENIZER)}
    return [Path(path if isinstance(path, str) else hf_hub_download(model, name)) for name, path in cached.items()]


def similarities(model: str, query: str, texts: list[str]) -> list[float]:
    """The cosine similarity of each text to the query. It blocks, at first use for seconds."""
    with _lock:
        if isinstance(encoder := _load(model), ModelFailed):
            raise ModelFailed(encoder.message)
        wanted, *others = encoder.vectors([query, *texts])
    return [float(wanted @ other) for other in others]


@cache
def _load(model: str) -> "_Encoder | ModelFailed":
    """Load the model. A failure is cached too, or every call on a machine with no network would wait for the hub."""
    try:
        return _Encoder(*fetch(model))
    except Exception as error:  # noqa: BLE001 (the three libraries share no class of error)
        return ModelFailed(f"{model} could not be loaded ({error!s:.120}). See --semantic-model, or use --no-semantic.")


class _Encoder:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 2
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._cache: dict[str, Any] = {}

    def vectors(self, texts: list[str]) -> list[Any]:
        if len(self._cache) > _MAX_CACHED_TEXTS:
            self._cache.clear()
        # Texts of one length share a batch, so that none is padded.
        by_length: dict[int, list[tuple[str, list[int]]]] = {}
        for text in set(texts) - self._cache.keys():
            ids = [number for number in self._tokenizer.encode(text).ids if number][:_MAX_TOKENS]
            by_length.setdefault(len(ids), []).append((text, ids))
        for alike in by_length.values():
            for start in range(0, len(alike), _BATCH):
                self._embed(sorted(alike)[start : start + _BATCH])
        return [self._cache[text] for text in texts]

    def _embed(self, batch: list[tuple[str, list[int]]]) -> None:
        import numpy

        ids = numpy.array([ids for _, ids in batch], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        taken = {each.name: inputs[each.name] for each in self._session.get_inputs()}
        means = self._session.run(None, taken)[0].mean(axis=1)
        for (text, _), mean in zip(batch, means, strict=True):
            self._cache[text] = mean / numpy.linalg.norm(mean)
