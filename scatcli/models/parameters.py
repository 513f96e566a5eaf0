"""Each model's parameters and abilities. Reading them loads neither scikit-learn nor SciPy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import Field

from scatcli.errors import InputError
from scatcli.parameters import Count, Number, Parameters, Positive, Whole, parameter

Degree: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=10)]
TreeCount: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=10_000)]
Penalty: TypeAlias = Positive | Annotated[list[Positive], Field(min_length=1)] | Literal["auto"]


def _named_parameter(default: Any, description: str) -> Any:
    """A parameter that many models share. It is passed by name, so each model's own come first."""
    return field(default=default, kw_only=True, metadata=parameter(default, description).metadata)


@dataclass(eq=False, repr=False)
class ModelParameters(Parameters):
    """What the rest of the program may know of a model without importing it."""

    ESTIMATOR: ClassVar[str]  # as module:class
    TUNED: ClassVar[tuple[str, ...]]  # these take a list or "auto", and the model scores all in one pass
    TASKS: ClassVar[tuple[str, ...]] = ("classification", "regression")
    READS_COLUMNS: ClassVar[bool] = False  # it needs a table's raw columns, and so counts as a baseline
    FITS_INDICATORS: ClassVar[bool] = False  # its class scores estimate 1 for the true class, 0 for others
    EXTRA: ClassVar[str | None] = None  # the pip extra that training needs
    HAS_SHARED_FOLDS: ClassVar[bool] = False  # whether folds can share their work, and score as separate fits
    SEARCH_ROWS: ClassVar[int | None] = None  # the most rows to search on, if the cost is worse than linear

    class_weight: Literal["balanced", "none"] = _named_parameter(
        "none", "With `balanced`, a rare class counts as much as a common one."
    )

    @classmethod
    def build(cls, task: str, device: str = "cpu", **parameters: Any) -> Any:
        """Import and make the estimator, which is a `TunedModel`."""
        cls.check_task(task, parameters)
        chosen_task = {"task": task} if len(cls.TASKS) > 1 else {}
        return resolve_name(cls.ESTIMATOR)(**chosen_task, device=device, **parameters)

    @classmethod
    def check_task(cls, task: str, values: Mapping[str, Any]) -> None:
        """Refuse a task that the model lacks, and a parameter that this task would ignore."""
        if task not in cls.TASKS:
            raise InputError(
                f"model.kind: {cls.KIND} is for {' or '.join(cls.TASKS)}, and the task is {task}: "
                "choose another model"
            )
        for name in ("class_weight", "log_target"):
            if (
                name in values
                and values[name] != getattr(cls, name)
                and not cls.applies(name, {"task": task})
            ):
                raise InputError(f"model.{name} does not apply to {task}: leave it out")

    @classmethod
    def applies(cls, name: str, values: Mapping[str, Any]) -> bool:
        """Whether the parameter has any effect beside these values, which may include `task`."""
        only_task = {"class_weight": "classification", "log_target": "regression"}.get(name)
        return only_task is None or values.get("task", only_task) == only_task


@dataclass(eq=False, repr=False)
class AffineParameters(ModelParameters):
    """Affine class models."""

    KIND = "affine"
    HAS_SHARED_FOLDS = True
    ESTIMATOR = "scatcli.models.affine:AffineClassifier"
    TUNED = ("beta",)
    TASKS = ("classification",)

    beta: Number | Annotated[list[Number], Field(min_length=1)] | Literal["auto"] = parameter(
        "auto", "The cost of a dimension, relative to the mean squared distance to the nearest class mean."
    )
    max_dimension: Whole = parameter(200, "The largest dimension; also held to half the feature count.")
    cv: Any = 5
    device: str = "cpu"


@dataclass(eq=False, repr=False)
class TwoTaskParameters(ModelParameters):
    """The parameters of every model that learns both classes and numbers."""

    task: str = "classification"
    log_target: bool = _named_parameter(False, "Learn the logarithm of a numeric target.")
    cv: Any = field(default=5, kw_only=True)
    device: str = field(default="cpu", kw_only=True)


@dataclass(eq=False, repr=False)
class RidgeParameters(TwoTaskParameters):
    """Linear ridge, for numbers or classes."""

    KIND = "ridge"
    FITS_INDICATORS = True
    ESTIMATOR = "scatcli.models.ridge:Ridge"
    TUNED = ("alpha",)

    alpha: Penalty = parameter("auto", "The penalty, relative to the features' total variance.")


@dataclass(eq=False, repr=False)
class KernelRidgeParameters(TwoTaskParameters):
    """Gaussian kernel ridge, for numbers or classes."""

    KIND = "kernel_ridge"
    FITS_INDICATORS = True
    ESTIMATOR = "scatcli.models.kernel_ridge:KernelRidge"
    TUNED = ("gamma", "alpha")
    SEARCH_ROWS = 5000

    gamma: Penalty = parameter(
        "auto", "The kernel is exp(-gamma d^2 / v), with v the features' total variance."
    )
    alpha: Penalty = parameter("auto", "Added to the kernel's diagonal.")


@dataclass(eq=False, repr=False)
class SvmParameters(TwoTaskParameters):
    """Support vector classification or regression."""

    KIND = "svm"
    ESTIMATOR = "scatcli.models.svm:SupportVectors"
    TUNED = ("degree", "gamma", "C")
    SEARCH_ROWS = 5000
    _KERNEL_OF: ClassVar[dict[str, str]] = {"degree": "polynomial", "gamma": "gaussian"}

    kernel: Literal["auto", "gaussian", "polynomial"] = parameter(
        "auto", "The kernel. `auto` is the polynomial if `degree` is set, and otherwise the Gaussian."
    )
    degree: Degree | Annotated[list[Degree], Field(min_length=1)] | Literal["auto"] = parameter(
        "auto", "The polynomial's degree."
    )
    gamma: Penalty = parameter("auto", "The Gaussian's, as for `kernel_ridge`.")
    C: Penalty = parameter("auto", "The weight of training errors.")

    @property
    def chosen_kernel(self) -> str:
        if self.kernel != "auto":
            return self.kernel
        return "gaussian" if isinstance(self.degree, str) else "polynomial"

    @classmethod
    def applies(cls, name: str, values: Mapping[str, Any]) -> bool:
        if name in cls._KERNEL_OF:
            kernel = values.get("kernel", "auto")
            if kernel == "auto" and values.get("degree", "auto") != "auto":
                kernel = "polynomial"
            return kernel in ("auto", cls._KERNEL_OF[name])
        return super().applies(name, values)

    def check_together(self) -> None:
        for name, kernel in self._KERNEL_OF.items():
            if not isinstance(getattr(self, name), str) and kernel != self.chosen_kernel:
                raise InputError(
                    f"{name} belongs to the {kernel} kernel, and this one is {self.chosen_kernel}: "
                    f"leave {name} out, or change the kernel"
                )


@dataclass(eq=False, repr=False)
class VnnParameters(TwoTaskParameters):
    """A covariance neural network on a table's columns. Training needs the `torch` extra."""

    KIND = "vnn"
    ESTIMATOR = "scatcli.models.vnn:CovarianceNetwork"
    TUNED = ("weight_decay",)
    READS_COLUMNS = True
    EXTRA = "torch"

    width: Count = parameter(13, "Channels in each layer.", le=1024)
    layers: Count = parameter(2, "The number of layers.", le=16)
    taps: Count = parameter(2, "Powers of the covariance in each filter.", le=16)
    epochs: Count = parameter(300, "The most epochs before early stopping.", le=100_000)
    weight_decay: Penalty = parameter(1e-3, "Adam's weight decay.")


@dataclass(eq=False, repr=False)
class RelevanceParameters(TwoTaskParameters):
    """Gaussian kernel ridge that learns how much each feature matters. Its time is linear in the rows."""

    KIND = "relevance"
    FITS_INDICATORS = True
    ESTIMATOR = "scatcli.models.relevance:RelevanceKernel"
    TUNED = ("gamma", "alpha")

    gamma: Penalty = parameter("auto", "As for `kernel_ridge`.")
    alpha: Penalty = parameter("auto", "As for `kernel_ridge`.")
    rounds: Whole = parameter(3, "How often the features are weighed. With 0, all count the same.", le=20)


@dataclass(eq=False, repr=False)
class TreesParameters(TwoTaskParameters):
    """Boosted trees with random thresholds, for numbers or classes."""

    KIND = "trees"
    FITS_INDICATORS = True
    ESTIMATOR = "scatcli.models.trees:BoostedTrees"
    TUNED = ("trees",)

    trees: TreeCount | Annotated[list[TreeCount], Field(min_length=1)] | Literal["auto"] = parameter(
        "auto", "The number of trees."
    )
    depth: Count = parameter(5, "The most questions that one tree asks of a row.", le=16)
    rate: Positive = parameter(0.1, "The share of each tree's fit that is kept.", le=1)


MODELS: dict[str, type[ModelParameters]] = {
    declared.KIND: declared
    for declared in (
        *(AffineParameters, RidgeParameters, KernelRidgeParameters, SvmParameters, VnnParameters),
        *(RelevanceParameters, TreesParameters),
    )
}
