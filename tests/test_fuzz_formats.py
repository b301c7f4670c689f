"""A damaged file is read or refused. FUZZ_ROUNDS=20000 makes the search a long one."""

import os
import random
import re
from contextlib import suppress

import pytest
from format_samples import read, samples

import paddle_gnn as pg

SAMPLES = samples()
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "100"))
WORDS = b'0 -1 2000000000 1e999 99999999999999999999 nan null true [] {} [[1]] "" \xff \0'.split()


def mutated(data, generator):
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(data) + 1)
        word = generator.choice([*re.finditer(rb'"[^"\n]*"|\w+|$', data)])
        data = generator.choice(
            [
                data[:start],
                data[:start] + generator.randbytes(1) + data[start + 1 :],
                data[:start] + bytes([generator.randrange(20)]) + data[start + 1 :],
                data[:start] + data[start + generator.randint(1, 30) :],
                data[:start] + word[0] + data[start:],
                data[: word.start()] + generator.choice(WORDS) + data[word.end() :],
            ]
        )
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_nothing_but_input_errors_come_out(tmp_path, name):
    for other, data in SAMPLES.items():
        (tmp_path / other).write_bytes(data)
    assert read(tmp_path / name, directed=True) is not None
    generator = random.Random(name)
    for _ in range(ROUNDS // 10 if name.endswith(".xlsx") else ROUNDS):
        (tmp_path / name).write_bytes(mutated(SAMPLES[name], generator))
        with suppress(pg.InputError):
            read(tmp_path / name, directed=True)
