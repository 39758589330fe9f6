"""A trained model: its files, the cohorts it fits, and its forecasts."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.curves import risk_of
from dsa_core.data.cohort import Cohort
from dsa_core.data.splits import SELECTIONS
from dsa_core.data.variables import label_of
from dsa_core.models.card import REMEDY, Card, variables_checksum
from dsa_core.models.features import Encoder
from dsa_core.models.matching import brings_own_task, incompatibility, other_event_note
from dsa_core.models.membership import Membership, membership_file
from dsa_core.models.predictor import PREDICTORS, Predictor
from dsa_core.models.predictors.score import OwnScore, scores_of
from dsa_core.support.errors import InputError
from dsa_core.support.parallel import in_order
from dsa_core.support.progress import Progress, silent
from dsa_core.support.storage import checksums, verified
from dsa_core.support.stores import MODELS, SCORE
from dsa_core.timeline import Flags, Floats

_TRAINING, _POLICY = "training.safetensors", "policy.json"
_CELLS_AT_ONCE = 2_500_000
_FIRST_THRESHOLD_QUANTILE = 0.95


@dataclass(frozen=True, eq=False)
class Model:
    """A predictor with its card, its own alarm policy, and the stays that it learned from."""

    name: str
    card: Card
    policy: Policy
    predictor: Predictor
    membership: Membership = field(default_factory=Membership)

    @property
    def identity(self) -> str:
        """The same for every copy of it under any name, and for no other model."""
        if not (fitted := self.card.recalibration):
            return self.predictor.identity
        text = f"{self.predictor.identity} {fitted.intercept!r} {fitted.slope!r}"
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def scale(self) -> tuple[float, float] | None:
        """The range of its output, if that is a score on a scale of its own."""
        return None if self.card.recalibration else self.predictor.scale

    @property
    def simulated(self) -> bool:
        return self.card.simulated

    def tie(self, policy: Policy) -> Policy:
        """The policy, marked as one whose threshold is on this model's scale."""
        return policy.model_copy(update={"made_for": self.name, "model_identity": self.identity})

    def with_card(self, **changes: Any) -> Self:
        """The same model, with those fields of its card changed."""
        return replace(self, card=self.card.model_copy(update=changes))

    def adapt(self, cohort: Cohort) -> Cohort:
        """The cohort as this model is judged on it: at its horizon, and see `brings_own_task`."""
        if reason := incompatibility(self.card, cohort.description, self.name, cohort.name):
            raise InputError(reason)
        task = self.card.task
        if task.agrees_with(cohort.task):
            return cohort
        if brings_own_task(self.card, cohort.description):
            return cohort.under(task)
        # Events do not depend on the horizon.
        if task.name != cohort.task.name or not task.same_event(cohort.task):
            task = cohort.task.model_copy(update={"horizon_hours": task.horizon_hours})
        return cohort.described(task=task)

    def stays_of(self, cohort: Cohort, split: str = "unseen") -> Cohort:
        """The stays to judge it on.

        Args:
            cohort: Any that it fits.
            split: "unseen" for those that it was neither trained nor tuned on, "all", or a split.
        """
        cohort = self.adapt(cohort)
        if split not in SELECTIONS:
            raise InputError(f"There is no split {split}. Choose one of: {', '.join(SELECTIONS)}.")
        if split == "all":
            return cohort
        wanted = self.unseen(cohort) if split == "unseen" else cohort.stays["split"] == split
        if not wanted.any():
            raise InputError(f"Cohort {cohort.name} has no {split} stays. Choose other stays.")
        return cohort.select(np.flatnonzero(wanted))

    def has_seen(self, cohort: Cohort) -> Flags:
        """By stay: whether the model is known to have been trained or tuned on its patient."""
        return self.membership.overlap(cohort).seen

    def unseen(self, cohort: Cohort) -> Flags:
        """By stay: whether it is new to the model or, if none is, only served to recalibrate it."""
        new = ~self.has_seen(cohort)
        return new if new.any() else np.isin(cohort.patients(), self.membership.recalibrated)

    def caveats(self, cohort: Cohort) -> list[str]:
        """What a user should know about running this model on these stays."""
        notes = [other] if (other := other_event_note(self.card, cohort.task)) else []
        if scale := self.scale:
            notes.append(f"The cohort's own score, from {scale[0]:g} to {scale[1]:g}.")
            usual = "the 95th percentile, and is not tuned"
            start = "the silent trial's" if cohort.description.trial else usual
            notes.append(f"Its starting threshold is {start}.")
        if self.card.simulated:
            notes.append("The model learned from simulated patients.")
        if cohort.description.simulated:
            notes.append("These stays are simulated.")
        if lacking := [label_of(name) for name in self.card.variables if name not in cohort.values]:
            notes.append(
                f"Not in this cohort, and treated as never measured: {', '.join(lacking)}."
            )
        return notes

    def predict_pieces(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> Iterator[tuple[Cohort, Floats]]:
        """`predict`, a few stays at a time."""

        def run(piece: Cohort) -> tuple[Cohort, Floats]:
            output = self.predictor.predict(piece, device)
            if fitted := self.card.recalibration:
                output = fitted.apply(output, is_share=not self.predictor.scale)
            return piece, output

        steps = self.predictor.piece_steps(device)
        return in_order(run, self.adapt(cohort).pieces(progress, "Running the model", steps))

    def predict(self, cohort: Cohort, device: str = "auto") -> Floats:
        """Steps × outputs: a hazard for each horizon, or a single score."""
        return np.concatenate([output for _, output in self.predict_pieces(cohort, device)])

    def forecast(
        self, cohort: Cohort, device: str = "auto", progress: Progress = silent
    ) -> Forecast:
        """Run the model on every stay.

        Args:
            cohort: Any that it fits.
            device: "auto", "cuda", "mps" or "cpu".
            progress: Told how far it has come.
        """
        cohort, horizon, kind = self.adapt(cohort), self.card.task.horizon, self.card.output
        pieces = (output for _, output in self.predict_pieces(cohort, device, progress))
        if kind == "hazards":
            risk = _risks(pieces, horizon, cohort.timeline.steps)
        else:
            risk = np.concatenate(list(pieces)).reshape(1, -1)
        return Forecast(risk, cohort.timeline, horizon, cohort.labelled, kind, self.identity)

    def save(self, folder: str | Path, overwrite: bool = False, public: bool = False) -> None:
        """Write a folder that is safe to hand to another hospital.

        Args:
            folder: Where to write it.
            overwrite: Whether to replace a model that is there.
            public: Whether its training stays are open data. Their list then goes beside the
                folder. Otherwise it is kept in `DSA_HOME`, for the owner alone.
        """
        learned = safetensors.numpy.save({"quantiles": self.predictor.encoder.quantiles})
        with MODELS.writing(folder, overwrite) as draft:
            self.predictor.save(draft)
            (draft / _TRAINING).write_bytes(learned)
            key = self.membership.store(Path(folder), self.card.membership_key, public)
            sealed = self.with_card(
                checksums=checksums(draft),
                variables_checksum=variables_checksum(self.card.variables),
                membership_key=key,
            )
            sealed.card.write(draft / MODELS.marker)
            replace(self, name=Path(folder).name).tie(self.policy).write(draft / _POLICY)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Open a model by its folder or a known name."""
        folder = MODELS.find(name).resolve()
        card = Card.of(folder)
        for file in {*card.checksums, _TRAINING}:
            verified(folder / file, card.checksums.get(file), REMEDY)
        learned = safetensors.numpy.load((folder / _TRAINING).read_bytes())
        settings, kind = card.settings, PREDICTORS.named(card.settings.predictor)
        encoder = Encoder(
            card.variables,
            learned["quantiles"],
            card.task,
            settings.detailed_inputs,
            card.scaled,
            settings.rule_slots,
        )
        try:
            predictor = kind.load(folder, encoder, settings)
            if variables_checksum(card.variables) != card.variables_checksum:
                raise ValueError
        except ValueError as error:
            raise InputError(f"{folder}: the card does not fit the weights. {REMEDY}") from error

        # Formats 1 and 2 kept the ids in the folder.
        stored = "seen" in learned
        membership = (
            Membership(learned["seen"]) if stored else Membership.find(folder, card.membership_key)
        )
        model = cls(folder.name, card, Policy.read(folder / _POLICY, REMEDY), predictor, membership)
        return replace(model, policy=model.tie(model.policy))

    @classmethod
    def of_score(cls, cohort: Cohort) -> Self:
        """The score that came with a cohort, such as a vendor's, to be judged like any model."""
        predictor = OwnScore.of(cohort)
        card = Card(
            task=cohort.task,
            variables=predictor.variables,
            output=predictor.output,
            settings=predictor.settings,
        )
        start = np.nanquantile(scores_of(cohort), _FIRST_THRESHOLD_QUANTILE, method="lower")
        trial = cohort.description.trial
        policy = Policy(**trial.model_dump()) if trial else Policy(threshold=start)
        # What its makers trained it on is not known.
        model = cls(SCORE, card, policy, predictor, Membership(complete=False))
        return replace(model, policy=model.tie(model.policy))


def open_model(name: Model | str | Path, cohort: Cohort) -> Model:
    """A model by its folder or known name. The name `score` means the cohort's own score."""
    if isinstance(name, Model):
        return name
    return Model.of_score(cohort) if name == SCORE else Model.load(name)


def delete_model(name: str) -> None:
    """Delete one of the user's own, and its list of stays unless a copy of it remains."""
    deleted = MODELS.described(Card.of).get(name)
    MODELS.delete(name)
    kept = {card.membership_key for card in MODELS.described(Card.of).values()}
    if deleted and deleted.membership_key not in kept:
        membership_file(deleted.membership_key).unlink(missing_ok=True)


def _risks(hazards: Iterator[Floats], horizon: int, steps: int) -> Floats:
    risk, done = np.empty((horizon, steps), np.float32), 0
    for piece in hazards:
        # Small parts stay in the cache, and add little to the peak of memory.
        for part in np.array_split(piece, 1 + piece.size // _CELLS_AT_ONCE):
            risk[:, done : done + len(part)] = risk_of(np.ascontiguousarray(part))
            done += len(part)
        del piece, part
    return risk
