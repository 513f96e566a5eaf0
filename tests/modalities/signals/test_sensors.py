import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from scatcli.errors import InputError
from scatcli.modalities.registry import modality_of
from scatcli.sources.dataset import DatasetSpec
from tests.modalities.signals.recordings import motion, read, signals_of, write_motion

CHANNELS = ["x", "y", "z"]


def timed(frame, name="time", step=0.02):
    return frame.assign(**{name: np.arange(len(frame)) * step})[[name, *frame.columns]]


SAVED_FORMS = {
    "plain": lambda frame: frame.to_csv(index=False),
    "index": lambda frame: frame.to_csv(),
    "excel": lambda frame: "\ufeff" + frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
    "tabs": lambda frame: frame.to_csv(index=False, sep="\t"),
    "no header": lambda frame: frame.to_csv(index=False, header=False),
    "aligned": lambda frame: frame.to_string(index=False, header=False),
    "savetxt": lambda frame: "# x y z\n" + frame.to_csv(index=False, header=False, sep=" "),
    "bare array": lambda frame: pd.DataFrame(frame.to_numpy()).to_csv(index=False),
    "bare array and index": lambda frame: pd.DataFrame(frame.to_numpy()).to_csv(),
    "remarks": lambda frame: "Logger 3\nrate: 50\n\n" + frame.to_csv(index=False) + "\n\n",
    "units": lambda frame: frame.to_csv(index=False).replace("\n", "\ng,g,g\n", 1),
    "last comma": lambda frame: frame.to_csv(index=False).replace("\n", ",\n"),
    "quoted": lambda frame: frame.to_csv(index=False, quoting=1),
    "clock": lambda frame: timed(frame).to_csv(index=False),
    "clock without a name": lambda frame: timed(frame).to_csv(index=False, header=False),
    "spaces and decimal commas": lambda frame: frame.to_csv(index=False, sep=" ", decimal=","),
    "quoted decimal commas": lambda frame: frame.to_csv(index=False, decimal=","),
    "marks in quotes": lambda frame: frame.assign(note="a, b; c").to_csv(index=False),
    "totals": lambda frame: timed(frame).to_csv(index=False) + "Total,5,6,7\nMean,1,2,3\n",
    "codes": lambda frame: frame.assign(device="left wrist", battery=80).to_csv(index=False),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_people_save_them_give_the_same_channels(tmp_path, form):
    frames = {
        f"{label}/{seed}.txt": motion([label], seed=seed)[CHANNELS]
        for label in ("run", "walk")
        for seed in (0, 1)
    }
    for name, frame in frames.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(SAVED_FORMS[form](frame).encode())
    (tmp_path / "README.txt").write_text("Two activities.")
    dataset = read(tmp_path)
    assert dataset.targets.tolist() == ["run", "run", "walk", "walk"]
    assert_allclose(signals_of(dataset), np.array(list(frames.values())), rtol=1e-6)


@pytest.mark.parametrize("above", ["Walking trial,,,\n,,,\n", "Sensor,,,Notes\n", "acc,acc,acc,notes\n"])
def test_a_title_that_a_spreadsheet_padded_is_not_the_header(tmp_path, above):
    for path in write_motion(tmp_path, 2).iterdir():
        path.write_text(above + path.read_text())
    dataset = read(tmp_path)
    assert (dataset.form.columns, set(dataset.targets)) == (CHANNELS, {"walk", "run"})


@pytest.mark.parametrize(
    ("separator", "decimal", "cell"),
    [(",", ".", '"1,234.5"'), ("\t", ".", "1,234"), (";", ",", "1.234"), (";", ",", "1 234,5")],
)
def test_a_channel_with_thousands_separators_is_neither_dropped_nor_misread(
    tmp_path, separator, decimal, cell
):
    for path in write_motion(tmp_path, 2, sep=separator, decimal=decimal).iterdir():
        header, *rows = path.read_text().splitlines()
        path.write_text(f"{header}{separator}load\n" + "".join(f"{row}{separator}{cell}\n" for row in rows))
    with pytest.raises(InputError, match=r"line 2: 'load' is '1.234.*thousands separator"):
        read(tmp_path)


def test_a_word_among_decimal_commas_is_named(tmp_path):
    for path in write_motion(tmp_path, 2, sep=";", decimal=",").iterdir():
        path.write_text(path.read_text() + "0,1;ERR;0,3;run\n")
    with pytest.raises(InputError, match="line 902: 'y' is 'ERR'"):
        read(tmp_path)


def test_labels_and_subjects_are_spelt_alike_in_all_files(tmp_path):
    for seed, (label, user) in enumerate([("marché", "ann"), ("marché", "bob"), ("Marche\u0301", "ANN")]):
        motion([label, "run"], seed=seed).assign(user=user).to_csv(tmp_path / f"{seed}.csv", index=False)
    dataset = read(tmp_path)
    assert (set(dataset.targets), set(dataset.subjects)) == ({"marché", "run"}, {"ann", "bob"})


STAMPS = pd.date_range("2024-01-31 23:59:55", periods=900, freq="20ms")


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        (STAMPS, 50),
        (STAMPS.strftime("%d/%m/%Y %H:%M:%S.%f"), 50),
        (STAMPS.strftime("%H:%M:%S,%f"), 50),
        (np.where(np.arange(900) == 5, np.nan, np.arange(900) / 50), 50),
        (45_000 + np.arange(900) / 86_400, None),  # a spreadsheet's days, or else seconds since midnight
    ],
)
def test_clocks_as_loggers_write_them(tmp_path, times, rate):
    for seed in range(2):
        motion(seed=seed).assign(time=times).to_csv(tmp_path / f"{seed}.csv", index=False)
    form = read(tmp_path).form
    assert (form.rate, form.columns) == (rate, CHANNELS)


def test_a_file_of_one_line_is_one_channel(tmp_path):
    for label in "ab":
        (tmp_path / label).mkdir()
        np.savetxt(tmp_path / label / "1.csv", motion()[["x"]].T, delimiter=",")
    assert_allclose(signals_of(read(tmp_path, kind="signals"))[0], motion()[["x"]], rtol=1e-6)


def test_labels_on_rows_give_windows_of_one_label(tmp_path):
    dataset = read(write_motion(tmp_path, 2), window={"length": 100, "step": 90})
    assert dataset.columns["start"].tolist() == [0, 90, 180, 600, 690, 780] * 2
    assert dataset.targets.tolist() == (["walk"] * 3 + ["run"] * 3) * 2
    assert dataset.subjects.tolist() == ["recording0.csv"] * 6 + ["recording1.csv"] * 6
    assert_allclose(signals_of(dataset)[10], motion(seed=1)[CHANNELS][690:790], rtol=1e-6)
    assert read(tmp_path).form.window.length == 64


def test_a_last_column_of_codes_is_the_label_and_never_a_channel(tmp_path):
    for seed in range(2):
        frame = motion(seed=seed).replace({"walk": "1", "": "0", "run": "2"})
        frame.to_csv(tmp_path / f"{seed}.log", sep="\t", header=False, index=False)
    dataset = read(tmp_path, missing=[0])
    assert (set(dataset.targets), dataset.form.channels) == ({"1", "2"}, 3)


def test_people_are_found_in_columns_names_and_folders(tmp_path):
    pd.concat(motion(seed=seed).assign(user=seed // 2) for seed in range(6)).to_csv(tmp_path / "all.csv")
    assert set(read(tmp_path / "all.csv").subjects) == {"0", "1", "2"}
    for take in "ab":
        write_motion(tmp_path / "named", name=f"user0{{}}_{take}.csv")
    assert set(read(tmp_path / "named").subjects) == {f"user{number}" for number in range(6)}
    for person in ("ann", "bo", "cy"):
        write_motion(tmp_path / "folders" / person, 2)
    assert set(read(tmp_path / "folders").subjects) == {"ann", "bo", "cy"}


def test_one_recording_is_split_only_on_request(tmp_path):
    motion(["walk", "run"] * 3).to_csv(tmp_path / "one.csv", index=False)
    with pytest.raises(InputError, match="none can be held out"):
        read(tmp_path / "one.csv")
    assert len(set(read(tmp_path / "one.csv", window={"length": 64, "together": "stretch"}).subjects)) == 6


def test_a_list_of_tables_gives_the_split_and_the_rows_give_the_labels(tmp_path):
    write_motion(tmp_path, 2)
    (tmp_path / "list.csv").write_text("file,subject,split\nrecording0.csv,a,train\nrecording1.csv,b,test\n")
    dataset = read(tmp_path / "list.csv")
    assert set(dataset.subjects[dataset.official_test]) == {"b"}
    assert set(dataset.targets) == {"walk", "run"}


def test_folders_give_the_split_and_the_rows_give_the_labels(tmp_path):
    write_motion(tmp_path / "train", 3)
    write_motion(tmp_path / "test", 1)
    dataset = read(tmp_path)
    assert set(dataset.subjects[dataset.official_test]) == {"test/recording0.csv"}


@pytest.mark.parametrize(("name", "step"), [("time", 0.02), ("Time (ms)", 20), ("timestamp_ns", 2e7)])
def test_a_clock_gives_the_rate_and_a_faster_file_is_resampled(tmp_path, name, step):
    for label, every in (("slow", 2), ("fast", 1)):
        (tmp_path / label).mkdir()
        frame = pd.DataFrame({"x": np.sin(np.arange(0, 800, every) / 9)})
        timed(frame, name, step * every / 2).to_csv(tmp_path / label / "1.csv", index=False)
    dataset = read(tmp_path)
    assert dataset.form.rate == 50
    assert_allclose(*(signal[20:-20] for signal in signals_of(dataset)), atol=5e-3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: [*lines[:5], "0.1,,0.3,walk", *lines[6:]], "line 6: 'y' is missing"),
        (lambda lines: [*lines[:5], "0.1,ERR,0.3,walk", *lines[6:]], "line 6: 'y' is 'ERR'"),
        (lambda lines: [*lines[:400], "0.1,0."], "line 401: 'z' is missing; the file is cut short"),
        (lambda lines: ["x,y,w,activity", *lines[1:]], "has no column 'z'"),
        (lambda lines: lines[:1], "has no rows of numbers"),
        (lambda lines: [], "is empty"),
    ],
)
def test_a_fault_names_its_file_and_line(tmp_path, spoil, message):
    path = write_motion(tmp_path, 3) / "recording1.csv"
    path.write_text("\n".join(spoil(path.read_text().splitlines())))
    with pytest.raises(InputError, match=rf"recording1\.csv.*{message}"):
        read(tmp_path)


def test_a_window_that_would_lose_a_class_is_refused(tmp_path):
    with pytest.raises(InputError, match="lasts at most 300 samples"):
        read(write_motion(tmp_path, 2), window={"length": 301})


def test_a_table_of_subjects_sorted_by_class_is_no_recording(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 3)), columns=CHANNELS)
    frame.assign(label=np.repeat(["a", "b", "c"], 300)).to_csv(tmp_path / "table.csv", index=False)
    assert {modality_of(DatasetSpec(path=path)).name for path in (tmp_path, tmp_path / "table.csv")} == {
        "tables"
    }
