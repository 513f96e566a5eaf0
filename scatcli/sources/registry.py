"""The public data sets: who made each, where it is published, and what reads it."""

from dataclasses import dataclass
from pathlib import Path

from scatcli.errors import InputError, ScatError
from scatcli.sources.contents import Archive, Contents, Files, Restricted, by_hand
from scatcli.sources.download import DownloadError, PublishedFile
from scatcli.sources.recording_sets import OwnDownload, Snapshot


@dataclass(frozen=True)
class PublicData:
    description: str
    credit: str
    terms: str
    contents: Contents
    kind: str  # of data; that modality knows how to read it

    @property
    def is_restricted(self) -> bool:
        return isinstance(self.contents, Restricted)


def _files(mirrors: tuple[str, ...], sha256s: dict[str, tuple[str, ...]]) -> tuple[PublishedFile, ...]:
    """Each name has its checksum, then for a .gz file the checksum of its contents."""
    return tuple(
        PublishedFile(name, f"sha256:{published}", mirrors, *(f"sha256:{digest}" for digest in gunzipped))
        for name, (published, *gunzipped) in sha256s.items()
    )


_MNIST = _files(
    ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/"),
    {
        "train-images-idx3-ubyte.gz": (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        ),
        "train-labels-idx1-ubyte.gz": (
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        ),
        "t10k-images-idx3-ubyte.gz": (
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        ),
        "t10k-labels-idx1-ubyte.gz": (
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    },
)
_USPS = _files(
    (
        "https://hastie.su.domains/ElemStatLearn/datasets/",
        "https://web.stanford.edu/~hastie/ElemStatLearn/datasets/",
    ),
    {
        "zip.train.gz": (
            "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
            "abc9f5c75b997cabe66b5d01727d5a681c69298e1641a8d37b55433a52129dc0",
        ),
        "zip.test.gz": (
            "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
            "6bde17b4f1cd68e0630cd2751d6495b5795d9165ab2dc4a0be8b7002b732f4cc",
        ),
    },
)
_CURET = PublishedFile(
    "curetgrey.zip",
    "sha1:36efb9be053917b88186e2ce1f07c0e8bf0e36eb",
    ("https://www.robots.ox.ac.uk/~vgg/research/texclass/data/",),
)
_KTH_TIPS = PublishedFile(
    "kth_tips_grey_200x200.tar",
    "sha1:6ea7564ef80bc886c1f75a7daaf3f3062d19cafb",
    ("https://www.csc.kth.se/cvap/databases/kth-tips/",),
)
_GITHUB = "https://raw.githubusercontent.com/"
_IXI_DATA = "predictive-clinical-neuroscience/PCNtoolkit-demo/81967c1e158feeaa3651aed6decee80f3018a563/data/"
_IXI = _files(
    (_GITHUB + _IXI_DATA,),
    {
        "IXI_aparc_thickness.csv": ("8ef851d1c1edf8f0a90078df818e49579fff9f96a84769542088f3545887b964",),
        "IXI_age_gender.csv": ("278b1dc4ce54ab4885aab709f8266227ef3af3527ba1fe1856f74947cdfab006",),
    },
)
_ABIDE_STATS = "dfsp-spirit/abide_preproc_smri_freesurfer6/869ca75f49cd3e799035109819c43cc6a779156e/stats/"
_ABIDE = (
    *_files(
        (_GITHUB + _ABIDE_STATS,),
        {
            "lh.aparc_table_thickness.tsv": (
                "3adfe188709d229523e2bab74514a7c9e992e56409b98471b1ab3a2f3935b622",
            ),
            "rh.aparc_table_thickness.tsv": (
                "cbc05573a508a3340074074308441cb4bbc741b13071cdcef4e0dac36894edf2",
            ),
        },
    ),
    *_files(
        (_GITHUB + _ABIDE_STATS + "aparc.a2009s/",),
        {
            "lh.aparc.a2009s_table_thickness.tsv": (
                "cb4033d018b21fc4e9aff23af6f769519b6c022a8170127f4684de77e6d69a41",
            ),
            "rh.aparc.a2009s_table_thickness.tsv": (
                "ab6f2f17567cf133f837102db3e46ae7aaf7ce677afe05da2f42b6a3ce33cfa3",
            ),
        },
    ),
    *_files(
        (_GITHUB + "preprocessed-connectomes-project/abide/fda1ec5d3f53eb97d94352e779f37c3ce46caee1/",),
        {
            "Phenotypic_V1_0b_preprocessed1.csv": (
                "009f01a89697113e5375ded4fbcff4c85e89a4daa6d13e63c21ae5d57dda0865",
            ),
        },
    ),
)
_ABIDE_SIZES = _files(
    (_GITHUB + _ABIDE_STATS,),
    {
        "lh.aparc_table_area.tsv": ("5bce29ffd73c5308f04182a7dfb448dcb0e7c5a1a05f7a765ac763d6db36b97c",),
        "rh.aparc_table_area.tsv": ("7edfe226ff717c3f20ab3f7d74a60eb6855653a0a87d9ffd14a568087db6e66f",),
        "lh.aparc_table_volume.tsv": ("2854b418bdd744348e96c1b0e4376e1e7dca21270b5a788462154da8fcc1895c",),
        "rh.aparc_table_volume.tsv": ("eba6611195dd68a467a44c70a0d95d52c99b291e0e44dc48bcb55df144b7eacc",),
        "aseg_table.tsv": ("72b8713a365badaf6d84310ed7d52cbc64c89315d543257304f6f0fb6d03f678",),
    },
)

REGISTRY: dict[str, PublicData] = {
    "digits": PublicData(
        "1,797 handwritten digits, 8x8; needs no download",
        "Alpaydin and Kaynak (UCI), as bundled with scikit-learn",
        "as distributed with scikit-learn",
        Files(()),
        "images",
    ),
    "mnist": PublicData(
        "70,000 handwritten digits, 28x28",
        "LeCun, Cortes and Burges",
        "CC BY-SA 3.0",
        Files(_MNIST),
        "images",
    ),
    "usps": PublicData(
        "9,298 handwritten digits, 16x16",
        "AT&T's neural network group, as distributed with 'The Elements of Statistical Learning'",
        "no licence stated",
        Files(_USPS),
        "images",
    ),
    "curet": PublicData(
        "61 textures of 92 views, 200x200",
        "Dana, van Ginneken, Nayar and Koenderink; cropped by Varma and Zisserman",
        "see the publisher's page",
        Archive(_CURET, "curetgrey", classes=61, per_class=92, size=(200, 200)),
        "images",
    ),
    "kth-tips": PublicData(
        "10 textures of 81 views, up to 200x200",
        "Hayman, Caputo, Fritz and Eklundh, 2004",
        "no licence stated",
        Archive(_KTH_TIPS, "KTH_TIPS", classes=10, per_class=81),
        "images",
    ),
    "ixi": PublicData(
        "cortical thickness and age of 556 adults",
        "IXI (brain-development.org); FreeSurfer tables from the PCNtoolkit demo (Rutherford et al., 2022)",
        "CC BY-SA 3.0",
        Files(_IXI),
        "tables",
    ),
    "abide": PublicData(
        "FreeSurfer measures, age and site of 1,035 subjects",
        "ABIDE I (Di Martino et al., 2014); FreeSurfer 6 tables by Tim Schaefer; "
        "phenotypes from the Preprocessed Connectomes Project",
        "CC BY-NC-SA",
        Files(_ABIDE, optional=_ABIDE_SIZES),
        "tables",
    ),
    "fsdd": PublicData(
        "3,000 spoken digits by 6 speakers, at 8 kHz",
        "Free Spoken Digit Dataset, by Jakobovski and contributors",
        "CC BY-SA 4.0",
        Snapshot(
            "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/v1.0.10.zip",
            "recordings/[0-9]_*_*.wav",
            3000,
            "b1a8d39ed1fb7556a9e693c2ad20871943179e119cd5a1d70df19431512a8635",
        ),
        "signals",
    ),
    "esc10": PublicData(
        "10 everyday sounds of 40 clips, 5 seconds each",
        "ESC-10 (Piczak, 2015); its repository's README credits each clip",
        "CC BY 3.0",
        Snapshot(
            "https://github.com/karolpiczak/ESC-10/archive/553c8f1743b9dba6b282e1323c3ca8fa76923448.zip",
            "[0-9]*/[1-5]-*.ogg",
            400,
            "1626f56dade6b16ccb476d4fbf6de8f315e1f80ce27801b545a6606cf2a2b511",
        ),
        "signals",
    ),
    "realdisp": PublicData(
        "33 activities of 17 people, from 9 motion sensors; bring your own download",
        "REALDISP (Banos et al.), UCI data set 305",
        "see the publisher's page",
        OwnDownload("download and unpack data set 305 of the UCI repository", "subject*_*.log"),
        "signals",
    ),
    "adni": PublicData(
        "cortical thickness in ageing and Alzheimer's disease; bring your own download",
        "Alzheimer's Disease Neuroimaging Initiative",
        "restricted: ADNI's data use agreement",
        Restricted(
            "apply at adni.loni.usc.edu and download a UCSFFSX or UCSFFSL table and ADNIMERGE",
            measurements="*UCSFFS[XL]*.csv",
            ages="*ADNIMERGE*.csv",
        ),
        "tables",
    ),
    "ppmi": PublicData(
        "cortical thickness in Parkinson's disease; bring your own download",
        "Parkinson's Progression Markers Initiative",
        "restricted: PPMI's data use agreement",
        Restricted(
            "apply at ppmi-info.org and download FS7_APARC_CTH and Age_at_visit",
            measurements="*FS7_APARC_CTH*.csv",
            ages="*Age_at_visit*.csv",
        ),
        "tables",
    ),
}


def public_data(name: str) -> PublicData:
    if name not in REGISTRY:
        raise InputError(
            f"no data set is named {name!r}: choose from {', '.join(REGISTRY)}, or give dataset.path"
        )
    return REGISTRY[name]


def is_present(name: str, data_dir: Path) -> bool:
    """Whether the files are there. `fetch` also verifies them."""
    return public_data(name).contents.is_in(data_dir / name)


def fetch(name: str, data_dir: Path, source: Path | None = None, only: list[str] | None = None) -> Path:
    """Verify `data_dir/name`, completing it from the files under `source`, or else by download.

    `only` names the optional files that are needed now. Without it, all that can be had are taken.
    """
    contents, folder = public_data(name).contents, data_dir / name
    if only is not None and isinstance(contents, Files):
        contents = contents.only(only)
    if source and not source.exists():
        raise InputError(f"{source} does not exist: give --from the folder that holds the files of {name}")
    try:
        contents.install(folder, source)
    except DownloadError as error:
        raise ScatError(f"{error}: {by_hand(contents, folder)}") from error
    except OSError as error:
        raise ScatError(
            f"cannot put {name} in {folder} ({error}): set SCAT_DATA to a writable folder with free space"
        ) from error
    return folder
