import json

import pytest

from dsa_core import InputError, Policy
from dsa_core.support.stores import MODELS
from dsa_core.support.writing import writing


def store(folder, text, overwrite=False, fail=False):
    with writing(folder, overwrite, "card.json") as draft:
        (draft / "card.json").write_text(
            json.dumps({"format_version": 1, "checksums": {}, "text": text})
        )
        if fail:
            raise KeyboardInterrupt


def test_nothing_is_overwritten_unasked_or_left_half_written(tmp_path):
    folder = tmp_path / "model"
    store(folder, "first")
    with pytest.raises(InputError, match="--overwrite"):
        store(folder, "second")
    with pytest.raises(KeyboardInterrupt):
        store(folder, "second", overwrite=True, fail=True)
    assert json.loads((folder / "card.json").read_text())["text"] == "first"
    store(folder, "second", overwrite=True)
    assert json.loads((folder / "card.json").read_text())["text"] == "second"
    assert list(tmp_path.iterdir()) == [folder]


def test_a_folder_of_other_things_is_never_replaced(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(InputError, match="holds something else"):
        store(tmp_path, "model", overwrite=True)


def test_overwriting_keeps_what_the_user_put_beside_a_model(tmp_path):
    store(tmp_path / "model", "first")
    (tmp_path / "model/notes.txt").write_text("mine")
    store(tmp_path / "model", "second", overwrite=True)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 9}', "newer format 9"),
        ('{"treshold": 0.1}', "treshold"),
        ('{"gamma": -1}', "gamma"),
        ('{"threshold": NaN}', "finite"),
        ("{", "not valid JSON"),
    ],
)
def test_a_bad_document_is_refused(tmp_path, content, message):
    (tmp_path / "policy.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Policy.read(tmp_path / "policy.json", "")


def test_a_bare_name_is_stored_at_home_and_found_again(home):
    assert MODELS.destination("mine") == home / "models/mine"
    assert str(MODELS.destination("./mine")) == "mine"
    with pytest.raises(InputError, match="known name"):
        MODELS.find("nothing")
