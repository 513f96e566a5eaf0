"""The keys that `scat submit` reads."""

from scatcli.config.recipe import Section, key


class Cluster(Section):
    """The resources of each SLURM job."""

    time: str = key("01:00:00", "The time limit.")
