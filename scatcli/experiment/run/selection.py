"""What a search finds: every trial's score, the members that it picks, and their calibration."""

from dataclasses import asdict, dataclass, field
from typing import Any

from scatcli.experiment.plan.rows import Row
from scatcli.pipeline.calibration import Calibration
from scatcli.pipeline.stack import Rescaling


@dataclass
class Trial:
    """One candidate, at one point of its model's grid."""

    candidate: int
    point: dict[str, Any]
    score: float | None = None  # the metric; None where nothing was held out
    spread: float | None = None  # its standard deviation over folds
    loss: float = 0.0  # what the candidate's points are ranked by

    def settings(self, row: Row) -> dict[str, Any]:
        tuned = {f"model.{name}": value for name, value in self.point.items()}
        return row.candidates[self.candidate].settings | tuned


@dataclass
class Pick:
    """A trial that becomes a member of the predictor."""

    trial: int
    weight: float = 1.0
    rescaling: Rescaling | None = None


@dataclass
class Selection:
    trials: list[Trial]
    picks: list[Pick] = field(default_factory=lambda: [Pick(0)])  # the heaviest first
    score: float | None = None  # the metric of the picks together, on the folds that chose them
    chance: float | None = None  # the metric of always guessing, on the same folds
    beats_chance: bool | None = None
    calibration: Calibration | None = None
    gap_bias: list[float] | None = None
    margins: list[list[float]] | None = None

    def validation(self, row: Row, metric: str) -> list[dict[str, Any]]:
        """The scored trials, as results hold them."""
        return [
            {
                "settings": trial.settings(row),
                "metrics": {metric: trial.score, f"{metric}_std": trial.spread, "smoothed": trial.loss},
            }
            for trial in self.trials
            if trial.score is not None
        ]

    def members(self, row: Row) -> list[dict[str, Any]]:
        return [
            {"settings": self.trials[pick.trial].settings(row), "weight": pick.weight} for pick in self.picks
        ]

    def as_record(self) -> dict[str, Any]:
        return vars(self) | {
            "trials": [vars(trial) for trial in self.trials],
            "picks": [asdict(pick) for pick in self.picks],
            "calibration": self.calibration and vars(self.calibration),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Selection":
        nested: dict[str, Any] = {
            "trials": [Trial(**trial) for trial in record["trials"]],
            "picks": [
                Pick(p["trial"], p["weight"], p["rescaling"] and Rescaling(**p["rescaling"]))
                for p in record["picks"]
            ],
            "calibration": record["calibration"] and Calibration(**record["calibration"]),
        }
        return cls(**record | nested)
