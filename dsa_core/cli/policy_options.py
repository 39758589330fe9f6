"""The options that name an alarm policy and a unit, which several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dsa_core.cli.terminal import note, progress_bar
from dsa_core.support.errors import InputError, checking

if TYPE_CHECKING:
    from dsa_core.alarms.counts import Unit
    from dsa_core.alarms.forecast import Forecast
    from dsa_core.alarms.policy import Policy
    from dsa_core.workbench.review import Review

Split = Annotated[str, typer.Option(help="unseen (by the model), all, train, validation or test.")]
Beds = Annotated[int, typer.Option(help="Beds in the unit.", rich_help_panel="Unit")]
Occupancy = Annotated[
    float, typer.Option(help="The share of them in use, 0 to 1.", rich_help_panel="Unit")
]


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Policy (replaces the model's whole)")


@dataclass(frozen=True)
class PolicyOptions:
    threshold: Annotated[float | None, _option("Alarm when the score reaches this.")] = None
    gamma: Annotated[float | None, _option("Priority decay per hour. None: fixed horizon.")] = None
    h_max: Annotated[float | None, _option("Hours at which the priority reaches 0.")] = None
    concave: Annotated[bool, _option("Use the concave priority.", "--concave")] = False
    silence: Annotated[float | None, _option("Hours from one alarm to the next.")] = None
    policy: Annotated[Path | None, _option("A policy file, in place of these options.")] = None
    hold: Annotated[
        str | None,
        _option("Let the threshold follow alarms_per_day=X, event_recall=X or alarm_precision=X."),
    ] = None

    def given(self) -> "Policy | None":
        """The policy that the options name, checked before any long work."""
        from dsa_core.alarms.policy import Policy

        settings = {
            name: value
            for name in Policy().settings()
            if (value := getattr(self, name)) is not None and value is not False
        }
        if self.policy and settings:
            raise InputError("Give either --policy FILE or policy options, not both.")
        if self.hold and "threshold" in settings:
            raise InputError("Give either --threshold or --hold, not both.")
        if self.policy:
            return Policy.load(self.policy)
        if "gamma" not in settings and settings.keys() & {"h_max", "concave"}:
            note("Without --gamma the policy is fixed-horizon: --h-max and --concave play no part.")
        with checking("Policy"):
            return Policy(**settings) if settings else None

    def held(self, forecast: "Forecast", policy: "Policy") -> "Policy":
        from dsa_core.alarms.lock import Lock

        if not self.hold:
            return policy
        policy, reached = Lock.parse(self.hold).apply(forecast, policy)
        if not reached:
            note(f"No threshold reaches {self.hold}. This is the nearest.")
        return policy

    def review(self, model: str, cohort: str, split: str, device: str) -> tuple["Review", "Policy"]:
        """Run the model, and settle the policy for it."""
        from dsa_core.workbench.review import Review

        given = self.given()
        with progress_bar() as progress:
            review = Review.open(model, cohort, split, device, progress)
        return review, self.held(review.forecast, policy_for(review, given))


def policy_for(review: "Review", given: "Policy | None") -> "Policy":
    from dsa_core.workbench.review import mismatch

    if given and (warning := mismatch(given, review.model)):
        note(warning)
    return given or review.model.policy


def with_policy(command: Callable[..., None]) -> Callable[..., None]:
    """Show the fields of `PolicyOptions` as options, in place of the command's `options`."""
    fields = inspect.signature(PolicyOptions).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *fields.values())]

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(
            options=PolicyOptions(**{name: arguments.pop(name) for name in fields}), **arguments
        )

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def unit_of(beds: int, occupancy: float) -> "Unit":
    from dsa_core.alarms.counts import Unit

    with checking("Unit (occupancy is a share, such as 0.85)"):
        return Unit(beds=beds, occupancy=occupancy)
