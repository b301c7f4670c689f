"""Free text as the vectors of a pretrained model."""

import os
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from paddle_gnn.errors import InputError
from paddle_gnn.features.categories import as_text
from paddle_gnn.features.kind import Reader
from paddle_gnn.features.text import encode_cells, remembering
from paddle_gnn.graph import Graph
from paddle_gnn.propagation.dense import DenseMap


@dataclass(frozen=True, eq=False)
class Embeddings:
    """``model`` is a name on the Hugging Face Hub or a folder, and ``digest`` that of its files."""

    kind: ClassVar[str] = "embeddings"
    column: str
    model: str
    digest: str
    width: int

    @classmethod
    def fit(cls, column: str, model: str) -> "Embeddings":
        from paddle_gnn.features.pretrained import open_sentence_encoder

        folder = os.path.abspath(os.path.expanduser(model))
        model = folder if os.path.isdir(folder) else model
        encoder = open_sentence_encoder(model)
        return cls(column, model, encoder.digest, encoder.width)

    def names(self, numeric: list[str]) -> list[str]:
        return [f"the meaning of {self.column}"] * self.width

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        from paddle_gnn.features.pretrained import open_sentence_encoder

        encoder = open_sentence_encoder(self.model)
        if encoder.digest != self.digest:
            raise InputError(
                f"The text model {self.model} has changed since training. Train again."
            )
        encode = partial(encode_cells, encoder, as_text(graph, self.column))
        return remembering(graph, self, encode, DenseMap)
