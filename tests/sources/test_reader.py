"""A kind of data other than images gets folders, lists and arrays by giving its suffix and decoder."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.files import FileSamples
from scatcli.sources.reader import SampleReader
from scatcli.sources.scanning import FileType
from scatcli.sources.stacks import StackedSamples

TRACES = np.arange(2 * 3 * 50.0).reshape(2, 3, 50)


class TraceReader(SampleReader):
    kind = "signals"
    file_type = FileType("trace", (".trace",))

    def from_files(self, paths, axes):
        return FileSamples(paths, np.loadtxt)

    def from_stacks(self, stacks, axes):
        return StackedSamples(stacks, axes)


@pytest.fixture
def folder(tmp_path):
    for label, trace in zip("ab", TRACES, strict=True):
        (tmp_path / label).mkdir()
        np.savetxt(tmp_path / label / "1.trace", trace.T)
    (tmp_path / "list.csv").write_text("file,label\na/1.trace,a\nb/1.trace,b\n")
    np.savez(tmp_path / "all.npz", X=TRACES, y=["a", "b"])
    return tmp_path


@pytest.mark.parametrize("name", [".", "list.csv", "all.npz"])
def test_every_source_gives_the_same_samples(folder, name):
    spec = DatasetSpec(path=folder / name)
    assert TraceReader().recognises(spec)
    assert TraceReader().read(spec).targets.tolist() == ["a", "b"]
    for dataset in (TraceReader().read(spec), TraceReader().read_new(spec.paths)):
        assert_array_equal(dataset.samples.read(np.arange(2)), TRACES.swapaxes(1, 2))


def test_axes_of_another_kind_are_refused(folder):
    with pytest.raises(InputError, match="does not describe signals"):
        TraceReader().read(DatasetSpec(path=folder / "all.npz", kind="signals", axes="NHW"))
