"""A pretrained sentence encoder on ONNX Runtime, and a cache of its vectors."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

from paddle_gnn._runtime.environment import writable_cache
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.threads import thread_count
from paddle_gnn.errors import InputError, import_optional

MOST_TOKENS = 256
_INSTALL = "Install the extra `text`: pip install onnxruntime tokenizers huggingface_hub."
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_TEXTS_AT_ONCE = 32


class SentenceEncoder:
    """The mean of a text's token vectors, with length 1. ``digest`` identifies the weights."""

    def __init__(self, network: Path, tokenizer: Path) -> None:
        runtime = import_optional("onnxruntime", _INSTALL)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        self._session = runtime.InferenceSession(network, options, ["CPUExecutionProvider"])
        tokenizers = import_optional("tokenizers", _INSTALL)
        rules = tokenizers.Tokenizer.from_file(str(tokenizer))
        rules.truncation = tokenizers.Truncation(MOST_TOKENS)
        rules.padding = tokenizers.Padding()  # the mask hides it, whichever token it is
        self._tokenizer = rules.compile()
        self.digest = hashlib.sha256(network.read_bytes() + tokenizer.read_bytes()).hexdigest()[:16]
        self.width = self._run(["a"]).shape[1]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """The empty text gives zeros. Only texts that the cache lacks are run."""
        folder = writable_cache("paddle_gnn/text-vectors")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        vectors = np.zeros((len(texts), self.width), np.float32)
        keys = [hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in texts]
        with closing(sqlite3.connect(folder / f"{self.digest}.sqlite", timeout=60)) as known:
            known.execute("create table if not exists vectors (key blob primary key, vector blob)")
            missing = []
            for row, key in enumerate(keys):
                if found := known.execute(
                    "select vector from vectors where key = ?", [key]
                ).fetchone():
                    vectors[row] = np.frombuffer(found[0], np.float32)
                elif texts[row]:
                    missing.append(row)
            missing.sort(key=lambda row: len(texts[row]))  # so that batches need little padding
            with progress_bar(len(missing), "embedding", "text") as bar:
                for start in range(0, len(missing), _TEXTS_AT_ONCE):
                    rows = missing[start : start + _TEXTS_AT_ONCE]
                    vectors[rows] = self._run([texts[row] for row in rows])
                    with known:
                        entries = [(keys[row], vectors[row].tobytes()) for row in rows]
                        known.executemany("insert or replace into vectors values (?, ?)", entries)
                    bar.update(len(rows))
        return vectors

    def _run(self, texts: list[str]) -> np.ndarray:
        batch = self._tokenizer.encode_batch(texts)
        fields = {
            "input_ids": "ids",
            "attention_mask": "attention_mask",
            "token_type_ids": "type_ids",
        }
        inputs = {k: np.array([getattr(e, v) for e in batch], np.int64) for k, v in fields.items()}
        wanted = {each.name: inputs[each.name] for each in self._session.get_inputs()}
        vectors = self._session.run(None, wanted)[0]
        if vectors.ndim == 3:
            vectors = np.einsum("ijk,ij->ik", vectors, inputs["attention_mask"].astype(np.float32))
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@cache
def open_sentence_encoder(name: str) -> SentenceEncoder:
    """From a folder, or else from the Hugging Face Hub, or the mirror in ``HF_ENDPOINT``."""
    network, tokenizer = _find(name, _NETWORKS), _find(name, ["tokenizer.json"])
    try:
        return SentenceEncoder(network, tokenizer)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # both libraries raise plain exceptions
        raise InputError(f"{name} cannot be run as a sentence encoder: {error}") from error


def _find(name: str, files: Sequence[str]) -> Path:
    if (folder := Path(os.path.expanduser(name))).is_dir():
        for path in filter(Path.is_file, (folder / file for file in files)):
            return path
        raise InputError(f"The text model {name} has no {' or '.join(files)}.")
    hub, reason = import_optional("huggingface_hub", _INSTALL), None
    for local in (True, False):  # what was fetched before needs no network
        for file in files:
            try:
                return Path(hub.hf_hub_download(name, file, local_files_only=local))
            except Exception as error:  # the hub's own, and those of its HTTP client
                reason = str(error).splitlines()[0]
    raise InputError(
        f"The text model {name} is no folder, and its {files[0]} cannot be fetched: {reason} Give "
        "an ONNX model, such as Xenova/all-MiniLM-L6-v2. HF_ENDPOINT names a mirror."
    )
