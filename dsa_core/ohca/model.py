"""A trained model and its folder.

tacom.json          the card, with the checksum of each other file
trees.zip           LightGBM's text format: OUTCOME/00.txt to 60.txt, and OUTCOME/gaps.txt
arrays.safetensors  the pooled regressions, and the counts of similar patients
evaluation.json     scores on the test patients
"""

import io
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import lightgbm as lgb
import safetensors.numpy
from threadpoolctl import threadpool_limits

from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.design import Filler
from dsa_core.ohca.pooled import Pooled
from dsa_core.ohca.regression import Regression
from dsa_core.ohca.schema import MINUTES, OUTCOMES
from dsa_core.ohca.similar import Similar
from dsa_core.ohca.store import ARRAYS, DEFAULT_MODEL, EVALUATION, MODELS, REMEDY, TREES, read_card
from dsa_core.ohca.tacom import Tacom
from dsa_core.support.storage import checksums, read_checked


@dataclass(frozen=True)
class Model:
    card: Card
    tacom: Tacom
    similar: Similar

    @classmethod
    def load(cls, name: str | Path = DEFAULT_MODEL) -> Self:
        """Open a model by its folder or its known name."""
        folder = MODELS.find(name)
        card = read_card(folder)
        packed, stored = (
            read_checked(folder / file, card.checksums.get(file), REMEDY)
            for file in (TREES, ARRAYS)
        )
        arrays, archive = safetensors.numpy.load(stored), zipfile.ZipFile(io.BytesIO(packed))

        def part(prefix: str, kind: Any) -> Any:
            return kind(*(arrays[f"{prefix}.{field.name}"] for field in fields(kind)))

        # Waking a second thread for each small model takes longer than parsing it.
        with threadpool_limits(1, "openmp"):
            trees = {
                name.removesuffix(".txt"): lgb.Booster(model_str=archive.read(name).decode())
                for name in archive.namelist()
            }
        pooled = Pooled(
            card.encoding,
            part("filler", Filler),
            part("survival", Regression),
            part("good_if_alive", Regression),
            {outcome: trees[f"{outcome}/gaps"] for outcome in OUTCOMES},
        )
        by_minute = {(o, m): trees[f"{o}/{m:02}"] for o in OUTCOMES for m in range(len(MINUTES))}
        tacom = Tacom(pooled, by_minute, card.settings.independent)
        return cls(card, tacom, part("similar", Similar))

    def save(self, folder: Path, evaluation: Evaluation, overwrite: bool = False) -> None:
        pooled = self.tacom.pooled
        parts = {
            "filler": pooled.filler,
            "survival": pooled.survival,
            "good_if_alive": pooled.good_if_alive,
            "similar": self.similar,
        }
        arrays = {
            f"{prefix}.{name}": values.copy(order="C")
            for prefix, part in parts.items()
            for name, values in vars(part).items()
        }
        boosters = {f"{o}/{minute:02}": trees for (o, minute), trees in self.tacom.trees.items()}
        boosters |= {f"{outcome}/gaps": trees for outcome, trees in pooled.gaps.items()}
        with MODELS.writing(folder, overwrite) as draft:
            (draft / ARRAYS).write_bytes(safetensors.numpy.save(arrays))
            (draft / EVALUATION).write_text(evaluation.model_dump_json(), encoding="utf-8")
            with zipfile.ZipFile(draft / TREES, "w") as archive:
                for stem, trees in sorted(boosters.items()):
                    # Without a date, the same model gives the same bytes.
                    entry = zipfile.ZipInfo(f"{stem}.txt")
                    archive.writestr(entry, trees.model_to_string(), zipfile.ZIP_DEFLATED)
            sums = checksums(draft)
            self.card.model_copy(update={"checksums": sums}).write(draft / MODELS.marker)
