"""A search's findings beside what guessing would score on the same folds."""

from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.results.schema import Member, Trial, Validation
from scatcli.experiment.run.evaluate import select


def validate(experiment: Experiment, use_all: bool = False) -> Validation:
    """Of the first run. A search that was done before is not repeated."""
    run = experiment.first_run()
    selection = select(experiment, run, run.parts(use_all), always=True)
    members = [Member(**member) for member in selection.members(run.row)]
    return Validation(
        metric=run.metric,
        score=selection.score,
        chance=selection.chance,
        beats_chance=selection.beats_chance,
        chosen=members[0].settings,
        members=members,
        candidates=[Trial(**trial) for trial in selection.validation(run.row, run.metric)],
    )
