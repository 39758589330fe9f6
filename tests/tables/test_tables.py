import gzip

import pandas as pd
import pytest

from dsa_core import InputError
from dsa_core.tables import read_table, write_table


def read(path):
    table = read_table(path, ["stay_id", "value"])
    return table.text("stay_id").tolist(), table.numbers("value").tolist()


@pytest.mark.parametrize(
    "content",
    [
        "stay_id,value\n007,0.5\nNA,1200\n",
        "\ufeffStay ID,VALUE\r\n007,0.5\r\nNA,1200",
        "Export of 1 May\n\nstay_id;value\n007;0,5\n;\n\n  \nNA;1200\n",
        "sep=;\nstay_id;value\n007;0,5\nNA;1,2E+03\n",
        "stay_id\tvalue\n 007 \t 0.5\nNA\t+1200\n",
        'stay_id, value,\n"007","0.5"\nNA,1200,,\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content.encode()))
    assert read(tmp_path / "a.csv") == read(tmp_path / "a.csv.gz") == (["007", "NA"], [0.5, 1200])


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "°C", "µmol/L", "Zürich Süd", "×", "m²", "–"])
@pytest.mark.parametrize("plain_rows", [0, 3000])
def test_text_in_any_usual_encoding(tmp_path, encoding, text, plain_rows):
    content = "stay_id,value\n" + "a,1\n" * plain_rows + f"{text},2\n"
    (tmp_path / "a.csv").write_text(content, encoding)
    assert read(tmp_path / "a.csv")[0][-1] == text


def test_a_workbook_is_searched_for_its_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="Cover")
        frame = pd.DataFrame({"stay_id": ["007", 12], "value": [0.5, 1200]})
        frame.to_excel(book, sheet_name="Data", startrow=3)
    assert read(tmp_path / "a.xlsx") == (["007", "12"], [0.5, 1200])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Title\nstay_id,value\n\na,1\nb,high\n", "row 5: value 'high' is not a number"),
        (b"stay_id,value\na,1\n  \nb,\n", "row 4: value is missing"),
        (b"stay_id,value\na,inf\n", "row 2: value 'inf' is not a finite"),
        (b"stay_id,value\na,0,5\n", "row 2: 3 cells under 2"),
        (b'stay_id,value\na,"1,200"\n', "row 2: value '1,200' may have a decimal or a thousands"),
        (
            b"stay_id;value\na;1.200\nb;0,5\n",
            "row 2: value '1.200' may have a decimal or a thousands",
        ),
        (b"stay_id;value\na;1.25\nb;0,5\n", "row 3: value '0,5' has a comma"),
        (b"stay_id,value,Value\na,1,2\n", "two columns named value"),
        (b"stay_id,value\n\x81\x8d,1\n", "not UTF-8"),
        (b"", "no header row"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.csv.*{message}"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"stay_id,value\n")
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


def test_text_stays_text_in_a_spreadsheet_and_comes_back_whole(tmp_path):
    ids = ["=1+1", "'=x", "@a", "plain"]
    write_table(pd.DataFrame({"stay_id": ids, "value": -1.0}), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["stay_id"].tolist() == ["'=1+1", "''=x", "'@a", "plain"]
    assert read(tmp_path / "a.csv") == (ids, [-1] * 4)
