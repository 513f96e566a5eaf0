"""Whatever a config can hold comes back from its text, in a file or after `--set`."""

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from scatcli.config.user import overridden
from scatcli.config.yaml_text import dump, parse
from scatcli.modalities.registry import every_key

many = settings(max_examples=100)
# These characters make text that looks like a number, a time, a truth value or YAML's own syntax.
texts = st.text("019eE.-+_:,#*&=~ 'é{}[]no", max_size=6) | st.sampled_from(["true", "No", "null", "<<"])
scalars = texts | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans() | st.none()
trees = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@many
@given(trees)
def test_a_printed_tree_is_read_back_by_us_and_by_plain_yaml(tree):
    text = dump({"a": tree})
    assert repr(parse(text, "")) == repr(yaml.safe_load(text)) == repr({"a": tree})


@many
@given(st.floats(1e-12, 1e12), st.sampled_from(["{!r}", "{:.0e}", "{:.3E}", "{:.4g}", " {:f} "]))
def test_a_number_is_set_however_it_is_written(number, form):
    text = form.format(number)
    assert overridden({}, (f"model.alpha={text}",), every_key())["model"]["alpha"] == float(text)


@many
@given(st.lists(texts, min_size=1, max_size=3))
def test_the_last_option_wins_and_keeps_its_quoted_text(titles):
    options = tuple("title='{}'".format(title.replace("'", "''")) for title in titles)
    assert overridden({"title": "first"}, options, every_key())["title"] == titles[-1]
