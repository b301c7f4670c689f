"""Cora with its public split, fetched once into a cache."""

import hashlib
import os
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from paddle_gnn._runtime.environment import user_cache, writable_cache
from paddle_gnn._runtime.files import atomic_path
from paddle_gnn.errors import InputError, notify
from paddle_gnn.graph import Graph
from paddle_gnn.io.formats.planetoid import read_planetoid

PLANETOID_URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
CHECKSUMS = {
    "ind.cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
    "ind.cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
    "ind.cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
    "ind.cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
    "ind.cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
    "ind.cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
    "ind.cora.y": "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
}
_LARGEST_FILE = 1 << 20


def cache_folder() -> Path:
    """``PADDLE_GNN_CACHE``, or else ``paddle_gnn`` in the user's cache."""
    if given := os.environ.get("PADDLE_GNN_CACHE"):
        return Path(given).expanduser()
    usual = user_cache() / "paddle_gnn"
    return usual if os.path.isdir(usual / "cora-public") else writable_cache("paddle_gnn")


def load_public_cora() -> Graph:
    """``PADDLE_GNN_PLANETOID_URL`` names a mirror of the files."""
    folder = cache_folder() / "cora-public"
    source = (os.environ.get("PADDLE_GNN_PLANETOID_URL") or PLANETOID_URL).rstrip("/")
    wanted = [
        name
        for name in CHECKSUMS
        if not ((folder / name).is_file() and _is_intact(name, (folder / name).read_bytes()))
    ]
    if wanted:
        notify(f"downloading Cora's public split from {source} to {folder}")
    for name in wanted:
        try:
            with urlopen(f"{source}/{name}", timeout=20) as response:
                content = response.read(_LARGEST_FILE)
            problem = None if _is_intact(name, content) else "something else came back"
        except (OSError, HTTPException, ValueError) as error:
            problem = f"the download failed: {error}"
        if problem:
            raise InputError(
                f"No {name} with the right checksum could be had from {source} ({problem}). "
                f"Put {', '.join(wanted[wanted.index(name) :])} from {PLANETOID_URL} in {folder}, "
                "or use `cora`, which needs no download."
            )
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(content)
    return replace(read_planetoid(folder), name="cora-public", notes=())


def _is_intact(name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == CHECKSUMS[name]
