import bz2
import gzip
import lzma

import pandas as pd
import pyarrow as pa
import pytest

from dsa_core.support.errors import InputError
from dsa_core.tables import scan
from dsa_core.tables.scan import Scan, unpacked

TEXT = b'Item ID,note,Value\n1,"a,\nb",10\n2,,20\n\n1,,30\n,,40\n'
PACKERS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda text: pa.compress(text, "zstd", asbytes=True),
}


def rows(table, *arguments):
    return pd.concat(piece.frame for piece in table.pieces(*arguments))


@pytest.mark.parametrize("ending", PACKERS)
def test_kept_rows_have_the_numbers_of_the_file(tmp_path, ending):
    file = tmp_path / f"a.csv{ending}"
    file.write_bytes(PACKERS[ending](TEXT))
    table = Scan(file)
    assert rows(table, ["value"], ("item_id", "1".__eq__))["value"].to_dict() == {2: "10", 5: "30"}
    assert table.rows == 5
    assert rows(table, ["value"]).index.tolist() == [2, 3, 5, 6]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_pieces_add_up_to_the_filtered_table(tmp_path, monkeypatch, name):
    monkeypatch.setattr(scan, "_BLOCK_BYTES", 256)
    monkeypatch.setattr(scan, "_PIECE_ROWS", 40)
    frame = pd.DataFrame({"item": [n % 7 for n in range(1000)], "value": range(1000)})
    getattr(frame, f"to_{name[2:]}")(tmp_path / name, index=False)
    pieces = list(Scan(tmp_path / name).pieces(["value"], ("item", {"2", "5"}.__contains__)))
    assert len(pieces) > 4
    found = [value for piece in pieces for value in piece.numbers("value")]
    assert found == frame["value"][frame["item"].isin([2, 5])].tolist()


@pytest.mark.parametrize("text", ["a;b", "\ufeffa;b\r\n"])
def test_a_header_alone_gives_one_empty_piece(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    assert [len(piece) for piece in Scan(tmp_path / "a.csv").pieces(["a", "b"])] == [0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"a,b\n1,2\n3\n", "row 3: 1 cells under 2"),
        ("a.csv", b"a,c\n1,2\n", "has no column b"),
        ("a.csv", b"a,b,B\n", "two columns named b"),
        ("a.csv", b"", "is empty"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], "cannot be read"),
        ("a.parquet", b"a,b\n1,2\n", "cannot be read"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        rows(Scan(tmp_path / name), ["a", "b"])


def test_a_packed_file_is_held_to_its_limit_as_it_unpacks(tmp_path, monkeypatch):
    file = tmp_path / "a.csv.xz"
    file.write_bytes(lzma.compress(b"a,b\n" + b"1,2\n" * 1_000_000, preset=0))
    with pytest.raises(InputError, match=r"limit of 0\.001 GB"), unpacked(file, 10**6) as stream:
        stream.read()
    monkeypatch.setattr(scan, "_ALWAYS_ALLOWED_BYTES", 2 * 10**6)
    with pytest.raises(InputError, match=r"limit of 0\.002 GB"):
        rows(Scan(file), ["a"])
