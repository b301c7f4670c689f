"""Bytes to text."""

import gzip
import random

import pytest
from reading import refusal, write

from paddle_gnn.io.formats.decoding import find_encoding, open_text, read_lines, read_text

CHINESE = ["林", "王", "张三", "李四", "贾宝玉", "北京", "体育", "财经", "男", "欺诈", "葡萄牙"]
WESTERN = ["José", "Zoë", "Müller", "Søren", "Peña", "café", "Straße", "O’Brien", "£5", "5°C"]


def decoded(folder, data, encoding=None):
    return read_text(write(folder, t_csv=data) / "t.csv", encoding, [])


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("gbk", CHINESE), ("cp1252", WESTERN), ("utf-16-le", ["plain", *WESTERN])]
    + [(encoding, CHINESE + WESTERN) for encoding in ("utf-8", "utf-8-sig", "utf-16")],
)
@pytest.mark.parametrize("count", [1, 2, 300])
def test_usual_encodings_need_no_option(tmp_path, encoding, words, count):
    generator = random.Random(count)
    for _ in range(8):
        text = "id,name\n" + "".join(f"ID{n},{generator.choice(words)}\n" for n in range(count))
        assert decoded(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize("separator", ["\n", " "])
@pytest.mark.parametrize(("encoding", "word"), [("utf-8", "Zoë"), ("cp1252", "Zoë")])
def test_the_first_accent_far_down(tmp_path, separator, encoding, word):
    text = f"1,2{separator}" * 100_000 + f"3,{word}\n"
    assert decoded(tmp_path, text.encode(encoding)) == text


def test_damage_and_wrong_names_are_refused(tmp_path):
    damaged = "José,Málaga\n".encode() * 300 + b"Jos\xe9,a\n"
    assert "--encoding" in refusal(decoded, tmp_path, damaged)
    assert "--encoding" in refusal(decoded, tmp_path, bytes(range(256)))
    assert "no encoding 'rot13'" in refusal(decoded, tmp_path, b"a", "rot13")


def test_an_endless_line_in_a_small_file(tmp_path):
    path = write(tmp_path, t_csv_gz=gzip.compress(b"1," * 5_000_000) * 1000) / "t.csv.gz"
    with open_text(path, find_encoding(path, [])) as text:
        assert "16,000,000 characters" in refusal(list, read_lines(text, path))
