"""A trained model and its folder.

tacom.json          the card, with the checksum of each other file
trees.zip           LightGBM's text format: OUTCOME/00.txt to 60.txt, and OUTCOME/gaps.txt
arrays.safetensors  the pooled regressions and the imputer
evaluation.json     scores on the test patients
evidence.json       for a model that was fitted to group counts: the groups and the population
"""

import io
import zipfile
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import safetensors.numpy
from threadpoolctl import threadpool_limits

from dsa_core.ohca import privacy, store
from dsa_core.ohca.adaptation import Adaptation
from dsa_core.ohca.card import Card, Evaluation
from dsa_core.ohca.design import Imputer
from dsa_core.ohca.evidence import Evidence
from dsa_core.ohca.pooled import Pooled
from dsa_core.ohca.regression import Regression
from dsa_core.ohca.schema import MINUTES, OUTCOMES
from dsa_core.ohca.similar import Similar
from dsa_core.ohca.store import ARRAYS, DEFAULT_MODEL, EVALUATION, EVIDENCE, MODELS, REMEDY, TREES
from dsa_core.ohca.tacom import Tacom
from dsa_core.ohca.trees import as_text
from dsa_core.support.boosting import lightgbm as lgb
from dsa_core.support.storage import checksums, read_checked

# The imputer's key in `ARRAYS`, as format 1 spelt it.
_IMPUTER = "filler"


@dataclass(frozen=True)
class Model:
    card: Card
    tacom: Tacom
    # None where the exact counts are not at hand, as under another `DSA_HOME`.
    similar: Similar | None = None
    evidence: Evidence | None = None

    @classmethod
    def load(cls, name: str | Path = DEFAULT_MODEL) -> Self:
        """Open a model.

        Args:
            name: Its folder, or a known name.
        """
        folder = MODELS.find(name)
        card = store.read_card(folder)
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
            part(_IMPUTER, Imputer),
            part("survival", Regression),
            part("good_if_alive", Regression),
            {outcome: trees[f"{outcome}/gaps"] for outcome in OUTCOMES},
        )
        by_minute = {(o, m): trees[f"{o}/{m:02}"] for o in OUTCOMES for m in range(len(MINUTES))}
        tacom = Tacom(
            pooled, by_minute, card.settings.independent, card.last_minute, card.adaptation
        )
        similar = part("similar", Similar) if "similar.counts" in arrays else None
        if private := store.read_private(card):
            similar = private[2]
        return cls(card, tacom, similar, store.read_evidence(folder, card))

    def adapted(self, adaptation: Adaptation | None) -> Self:
        """The same model with another adaptation, or with none."""
        card = self.card.model_copy(update={"adaptation": adaptation})
        return replace(self, card=card, tacom=replace(self.tacom, adaptation=adaptation))

    def save(self, folder: Path, evaluation: Evaluation, overwrite: bool = False) -> None:
        """Write the model's folder. Exact counts go to a private file in `DSA_HOME` instead.

        Args:
            folder: Where to write.
            evaluation: The model's scores on its test patients.
            overwrite: Whether a model in that folder may be replaced.
        """
        card, scores, pooled = self.card, evaluation, self.tacom.pooled
        parts: dict[str, Any] = {
            _IMPUTER: pooled.imputer,
            "survival": pooled.survival,
            "good_if_alive": pooled.good_if_alive,
        }
        if card.counts == "exact":
            card, scores = privacy.public_card(card), privacy.public_evaluation(card, evaluation)
        elif self.similar:
            parts["similar"] = self.similar
        arrays = {
            f"{prefix}.{name}": values.copy(order="C")
            for prefix, part in parts.items()
            for name, values in vars(part).items()
        }
        boosters = {f"{o}/{minute:02}": trees for (o, minute), trees in self.tacom.trees.items()}
        boosters |= {f"{outcome}/gaps": trees for outcome, trees in pooled.gaps.items()}
        with store.replacing_private(folder), MODELS.writing(folder, overwrite) as draft:
            (draft / ARRAYS).write_bytes(safetensors.numpy.save(arrays))
            (draft / EVALUATION).write_text(scores.model_dump_json(), encoding="utf-8")
            if self.evidence:
                text = self.evidence.model_dump_json()
                (draft / EVIDENCE).write_text(text, encoding="utf-8")
            with zipfile.ZipFile(draft / TREES, "w") as archive:
                for stem, trees in sorted(boosters.items()):
                    # Without a date, the same model gives the same bytes.
                    entry = zipfile.ZipInfo(f"{stem}.txt")
                    archive.writestr(entry, as_text(trees), zipfile.ZIP_DEFLATED)
            card.model_copy(update={"checksums": checksums(draft)}).write(draft / MODELS.marker)
            if self.card.counts == "exact" and (path := store.private_path(card)):
                store.write_private(path, self.card, evaluation, self.similar)
