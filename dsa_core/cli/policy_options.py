"""The options that name an alarm policy and a unit, which several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from dsa_core.cli.terminal import note, progress_bar
from dsa_core.support.errors import InputError, checking

if TYPE_CHECKING:
    from dsa_core.alarms.counts import Unit
    from dsa_core.alarms.forecast import Forecast
    from dsa_core.alarms.policy import Policy
    from dsa_core.data.cohort import Cohort
    from dsa_core.models.model import Model
    from dsa_core.workbench.review import Review
    from dsa_core.workbench.rivals import Against

Split = Annotated[str, typer.Option(help="unseen (by the model), all, train, validation or test.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FILTER", help="Keep stays by a column: unit=MICU, unit!=MICU, age>=65."),
]
By = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Group by this column of the stays too.")
]
AgainstRule = Annotated[
    list[str] | None,
    typer.Option(metavar="RULE", help='Compare with a rule too: "lactate >= 2 and map <= 70".'),
]
AgainstModel = Annotated[
    list[str] | None, typer.Option(metavar="MODEL", help="Compare with another model too.")
]
Beds = Annotated[int, typer.Option(help="Beds in the unit.", rich_help_panel="Unit")]
Occupancy = Annotated[
    float, typer.Option(help="The share of them in use, 0 to 1.", rich_help_panel="Unit")
]


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Policy (replaces the model's whole)")


Threshold = Annotated[float | None, _option("Alarm when the score reaches this.")]
Gamma = Annotated[float | None, _option("Priority decay per hour. None: fixed horizon.")]
HMax = Annotated[float | None, _option("Hours at which the priority reaches 0.")]
Concave = Annotated[bool, _option("Use the concave priority.", "--concave")]
Silence = Annotated[float | None, _option("Hours from one alarm to the next.")]
PolicyFile = Annotated[
    Path | None, _option("A policy file, in place of these options.", "--policy")
]
Hold = Annotated[
    str | None,
    _option("Let the threshold follow alarms_per_day=X, event_recall=X or alarm_precision=X."),
]
Force = Annotated[bool, _option("Use a policy file that was made for another model.", "--force")]


class PolicyOptions(NamedTuple):
    threshold: float | None
    gamma: float | None
    h_max: float | None
    concave: bool
    silence: float | None
    policy: Path | None
    hold: str | None
    force: bool

    def given(self) -> "Policy | None":
        """The policy that the options name, checked before any long work."""
        from dsa_core.alarms.policy import SETTINGS, Policy

        settings = {
            name: value
            for name in SETTINGS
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
        """The policy at the threshold that `--hold` asks for."""
        from dsa_core.alarms.lock import Lock

        if not self.hold:
            return policy
        policy, reached = Lock.parse(self.hold).apply(forecast, policy)
        if not reached:
            note(f"No threshold reaches {self.hold}. This is the nearest.")
        return policy

    def review(
        self,
        model: str,
        cohort: "str | Cohort",
        split: str,
        device: str,
        where: list[str] | None = None,
    ) -> tuple["Review", "Policy"]:
        """Run the model, and settle the policy for it."""
        given = self.given()
        review = open_review(model, cohort, split, device, where)
        # `--hold` replaces the threshold, which is the one setting that belongs to a model.
        if given and self.hold:
            given = given.model_copy(update={"threshold": None})
        return review, self.held(review.forecast, self.accepted(review.model, given))

    def accepted(self, model: "Model", given: "Policy | None") -> "Policy":
        """The model's own policy, or the given one if it was made for this model."""
        from dsa_core.reporting.evidence import mismatch

        if given and (warning := mismatch(given, model)):
            if not (self.force or given.fits(model.identity)):
                raise InputError(f"{warning} Tune it again, or pass --force.")
            note(warning)
        policy = given or model.policy
        return policy if policy.fits(model.identity) else policy.replace()


def open_review(
    model: str, cohort: "str | Cohort", split: str, device: str, where: list[str] | None
) -> "Review":
    from dsa_core.workbench.review import Review

    with progress_bar() as progress:
        return Review.open(model, cohort, split, device, progress).filtered(*where or ())


def against_of(rules: list[str] | None, models: list[str] | None) -> "Against":
    from dsa_core.workbench.rivals import Against

    return Against(rules=tuple(rules or ()), models=tuple(models or ()))


def unit_of(beds: int, occupancy: float) -> "Unit":
    from dsa_core.alarms.counts import Unit

    with checking("Unit (occupancy is a share, such as 0.85)"):
        return Unit(beds=beds, occupancy=occupancy)
