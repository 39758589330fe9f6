"""Pretraining: one network learns the hazards of rules drawn at random, and to forecast values."""

import itertools
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from dsa_core.data.cohort import Cohort
from dsa_core.data.rules import Rule
from dsa_core.data.tasks import Task
from dsa_core.models import devices
from dsa_core.models.features import Encoder, measured_per_day
from dsa_core.models.membership import Membership, apart_from_tests
from dsa_core.models.predictors.network.batches import Batch
from dsa_core.models.predictors.network.dataset import Dataset
from dsa_core.models.predictors.network.optimisation import Run
from dsa_core.models.pretraining.pretrained import Description, Pretrained
from dsa_core.models.pretraining.random_rules import RandomRules, form_of
from dsa_core.models.settings import Settings
from dsa_core.support.errors import InputError
from dsa_core.support.parallel import USABLE_CORES
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import Floats

_SETTINGS = Settings(
    hidden=192,
    rule_slots=True,
    dropout=0.1,
    variable_dropout=0.08,
    l1=0,
    forecasting=0.01,
    learning_rate=2e-3,
    averaging=0,
    quiet_stays=0,
    batch_steps=6144,
)
_TASK = Task(name="any", event="any", horizon_hours=24, rule_only=True)
# Each rule is learned on stays of its own. It is used if it has an event in such a share of them.
_STAYS_A_RULE, _SHARE_WITH_EVENT = 128, (0.015, 0.6)
_RULES_AT_ONCE, _VALIDATION_RULES, _VALIDATIONS, _MOST_TRIES = 96, 192, 10, 1000
# The chances that the rule is kept from the network, as for an event that has none, and the time.
_BLIND, _TIMELESS = 0.08, 0.1


@dataclass(frozen=True, eq=False)
class _AnyRule(Encoder):
    """Reads each cohort under its own task."""

    def encode(self, cohort: Cohort) -> Floats:
        return Encoder.encode(replace(self, task=cohort.task), cohort)


@dataclass
class _Batches(IterableDataset):
    """An endless stream of batches, each of which mixes many rules."""

    cohorts: Sequence[Cohort]
    encoder: Encoder
    per_day: dict[str, float]
    never: Sequence[Rule]
    settings: Settings

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        rng = np.random.default_rng([self.settings.seed, 1 + (worker.id if worker else 0)])
        while True:
            dataset = self.draw(_RULES_AT_ONCE, rng, torch.device("cpu"))
            for stays in dataset.batches(self.settings, rng):
                batch = dataset.take(stays)
                yield batch._replace(features=batch.features.half())

    def draw(self, count: int, rng: np.random.Generator, device: torch.device) -> Dataset:
        rules = RandomRules(self.encoder.distributions, self.per_day, rng)
        drawn = [self._under_a_rule(rules, rng) for _ in range(count)]
        return Dataset(drawn, self.encoder, self.settings, device)

    def _under_a_rule(self, rules: RandomRules, rng: np.random.Generator) -> Cohort:
        sizes = np.array([cohort.timeline.stays for cohort in self.cohorts])
        which = rng.choice(len(sizes), p=sizes / sizes.sum())
        stays = rng.choice(sizes[which], min(_STAYS_A_RULE, sizes[which]), replace=False)
        some, never = self.cohorts[which].select(stays), set(map(form_of, self.never))
        for _ in range(_MOST_TRIES):
            task = {"rule": (rule := rules.draw()), "elapsed_input": rng.random() > _TIMELESS}
            under = some.under(_TASK.model_copy(update=task))
            stay, onset, _ = under.timeline.events
            share = len(set(stay[onset > 0])) / len(stays)
            if _SHARE_WITH_EVENT[0] <= share <= _SHARE_WITH_EVENT[1] and form_of(rule) not in never:
                blind = rng.random() < _BLIND
                return under.described(task=under.task.without_rule()) if blind else under
        raise InputError("These stays have too few measurements for rules to find events in.")


def pretrain(
    cohorts: Sequence[Cohort],
    updates: int = 3000,
    *,
    never: Sequence[str] = (),
    hold_out: Sequence[Cohort] = (),
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Pretrained:
    """Pretrain a network on the training splits. Validation stays only report how it goes.

    Args:
        cohorts: Hourly measurements. Their own events are not read.
        updates: How many batches to learn from.
        never: Rules that it is to be tested on. None of their form is drawn, at any limit.
        hold_out: Cohorts whose stays it must not learn from, where they occur in `cohorts` too.
        seed: Of the rules, the stays and the first weights.
        device: "auto", "cuda", "mps" or "cpu".
        progress: Told how far it has come.
    """
    if any(each.task.step_hours != 1 or each.description.scaled for each in cohorts):
        raise InputError("Pretraining needs measurements in clinical units, on steps of 1 h.")
    settings, kept = (
        _SETTINGS.model_copy(update={"seed": seed}),
        apart_from_tests(cohorts, hold_out),
    )
    training, validation = (
        [each.split(name).described(task=_TASK) for each in kept]
        for name in ("train", "validation")
    )
    encoder = _AnyRule.fit(training, slots=True)
    per_day, rules = measured_per_day(training, encoder.variables), list(map(Rule.parse, never))
    stream = _Batches(training, encoder, per_day, rules, settings)
    # Workers draw and encode, which takes longer than a GPU needs to learn from it.
    batches = iter(DataLoader(stream, batch_size=None, num_workers=max(USABLE_CORES - 2, 0)))

    with devices.reserved(device) as chosen:
        rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        run = Run(stream.draw(_RULES_AT_ONCE // 4, rng, chosen), settings, None)
        checked = replace(stream, cohorts=validation).draw(_VALIDATION_RULES, rng, chosen)
        trainer, losses, steps = run.trainer, list[float](), 0
        schedules = [
            LambdaLR(
                each, lambda done: min(20 * (done + 1) / updates, 1.5 - 1.5 * done / updates, 1)
            )
            for each in trainer.optimisers
        ]
        for done, batch in enumerate(itertools.islice(batches, updates), 1):
            last = f" (validation loss {losses[-1]:.5f})" if losses else ""
            progress(f"Pretraining{last}", done / updates)
            steps += (count := int(batch.weight.sum()))
            batch = Batch(*(part.to(chosen) for part in batch))
            trainer.learn([batch._replace(features=batch.features.float())], count)
            trainer.step()
            for schedule in schedules:
                schedule.step()
            if done * _VALIDATIONS % updates < _VALIDATIONS:
                run.averaged.update_parameters(trainer.network)
                losses.append(round(float(np.divide(*run.validate(checked))), 6))
        network = run.steady.cpu()
    network.finish(_TASK.horizon)

    words = ["dsa", "pretrain", *(each.name for each in cohorts), "--updates", str(updates)]
    words += [word for rule in never for word in ("--never", rule)]
    words += [word for each in hold_out for word in ("--hold-out", each.name)]
    description = Description(
        variables=encoder.variables,
        settings=settings,
        sources=tuple(each.description.source for each in cohorts),
        simulated=any(each.description.simulated for each in cohorts),
        steps=steps,
        never=tuple(never),
        trained_on=devices.describe(chosen),
        validation_loss=tuple(losses),
        commands=(
            *(f"{each.description.command} --out {shlex.quote(each.name)}" for each in cohorts),
            shlex.join([*words, "--seed", str(seed), "--out", "my-pretrained"]),
        ),
    )
    return Pretrained("pretrained", description, network.state_dict(), Membership.of(training))
