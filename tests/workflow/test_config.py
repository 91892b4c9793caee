import json

import jsonschema
import pytest
from verosim.errors import InputError
from verosim.study import reference, strict_yaml
from verosim.study.load import load
from workflow.studies import ROOT

COIN = "{kind: fit, observed: {successes: 7, trials: 10}}"


@pytest.fixture
def loaded(tmp_path):
    def from_text(text, **overrides):
        (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path / "config.yaml", overrides)

    return from_text


def fit(keys):
    return f"datasets: {{d: {{columns: {{y: [1]}}}}}}\nanalyses:\n  a: {{kind: fit, data: d, response: y, {keys}}}"


def test_scalars_follow_yaml_1_2():
    document, problems = strict_yaml.parse(b"[yes, no, on, 1e-3, 010, 2024-05-01, 12:30, =, true, ~]")
    assert document == ["yes", "no", "on", 0.001, 10, "2024-05-01", "12:30", "=", True, None]
    assert not problems


def test_keys_are_text_as_written():
    assert strict_yaml.parse(b"{2020: a, 1.50: b, true: c}")[0] == {"2020": "a", "1.50": "b", "true": "c"}


def test_a_merged_key_may_be_overridden():
    document, problems = strict_yaml.parse(b"a: &shared {x: 1, y: 2}\nb: {<<: *shared, y: 3}")
    assert (document["b"], problems) == ({"x": 1, "y": 3}, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_editors_save_it(loaded, encoding):
    assert loaded(f"title: Año\r\nanalyses: {{a: {COIN}}}\r\n".encode(encoding)).title == "Año"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "config.yaml, analyses: is required. Add it."),
        ("- 1", "config.yaml: must be a block of keys, such as title, datasets and analyses."),
        ("title: a\n  b: c", "config.yaml, line 2: mapping values are not allowed here. Check the indentation"),
        ("title: !!python/name:os.getcwd", "config.yaml, line 1: could not determine a constructor"),
        ("title: Año".encode("cp1252"), "config.yaml: cannot be read as text"),
        (f"sead: 1\nanalyses: {{a: {COIN}}}", 'config.yaml, sead: is not a known key. Did you mean "seed"?'),
        (f"level: 95\nanalyses: {{a: {COIN}}}", "config.yaml, level: must be less than 1."),
        (f"title: 2024\nanalyses: {{a: {COIN}}}", "title: must be text or a block of keys. To make it text, put it in"),
        (f"title: {{eng: x}}\nanalyses: {{a: {COIN}}}", "title: write one text, or one for each language"),
        (f"languages: [en, fr]\nanalyses: {{a: {COIN}}}", "languages.1: must be 'en' or 'es'."),
        (f"analyses:\n  a: {COIN}\n  a: {COIN}", "analyses.a: appears on line 2 and again on line 3. Keep one."),
        (f"analyses: {{a: {COIN}, A: {COIN}}}", 'analyses.A: differs from "a" only in letter case'),
        ("analyses: {a: {kind: fits}}", 'analyses.a.kind: there is no kind "fits". Did you mean "fit"?'),
        ("analyses: {a: {title: x}}", "analyses.a.kind: is required. The kinds are fit, likelihood,"),
        ("analyses: {a: 3}", "analyses.a: must be a block of keys, not 3."),
        ("analyses: {a: {kind: fit, response: y}}", "analyses.a.data: is required with response."),
        (fit("by: y").replace("data: d", "data: dd"), 'data: there is no data set "dd" in datasets. Did you mean "d"?'),
        (fit("bootstrap: many"), 'analyses.a.bootstrap: must be a whole number, not "many".'),
        (fit("bootstrap: 1.5"), "analyses.a.bootstrap: must be a whole number, not 1.5."),
        (fit("bootstrap: true"), "analyses.a.bootstrap: must be a number, not true."),
        (fit("predict: [{x: 1}, {x: false}]"), "analyses.a.predict.1.x: must be a number, not false."),
        (fit("trails: y"), 'analyses.a.trails: is not a known key. Did you mean "trials"?'),
        (fit("truncated: {abov: 0}"), 'analyses.a.truncated.abov: is not a known key. Did you mean "above"?'),
        (fit("models: {m: {p: 0.5}}"), "analyses.a.models.m.family: is required. Add it."),
        (fit("models: {m: {family: poisson, mean: ~ poly(x, 2)}}"), "models.m.mean: inside braces a comma ends"),
        (
            fit("models: {m: {family: poisson, coefficients: {b: {start: 1, mni: 0}}}}"),
            'analyses.a.models.m.coefficients.b.mni: is not a known key. Did you mean "min"?',
        ),
    ],
)
def test_a_fault_is_told_once_with_its_place(loaded, text, expected):
    with pytest.raises(InputError) as caught:
        loaded(text)
    assert len(caught.value.problems) == 1
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    "name", ["../up", "/root", "a/b", "a\\b", "..", ".hidden", "_site", "a b", "{x}", "", "a\n", "n" * 51]
)
@pytest.mark.parametrize("section", ["analyses", "datasets"])
def test_a_name_cannot_lead_out_of_its_folder(loaded, section, name):
    config = {"analyses": {"a": strict_yaml.parse(COIN.encode())[0]}, "datasets": {"d": {"columns": {"y": [1]}}}}
    config[section] |= {name: next(iter(config[section].values()))}
    with pytest.raises(InputError, match="a name becomes a folder"):
        loaded(json.dumps(config))


def test_the_command_line_overrides_a_key(loaded):
    assert loaded(f"analyses: {{a: {COIN}}}", require_all_data="true").require_all_data is True


def test_an_analysis_has_its_own_seed_whatever_its_neighbours(loaded):
    alone, both = loaded(f"analyses: {{b: {COIN}}}"), loaded(f"analyses: {{a: {COIN}, b: {COIN}}}")
    reseeded = loaded(f"analyses: {{b: {COIN}}}", seed=2)
    assert alone.seed_of("b") == both.seed_of("b") not in (both.seed_of("a"), reseeded.seed_of("b"))


def test_the_reference_and_schema_are_up_to_date():
    assert (ROOT / "docs/config.md").read_text(encoding="utf-8") == reference.markdown(), "run `make reference`"
    assert (ROOT / "docs/config.schema.json").read_text(encoding="utf-8") == reference.json_schema()


def test_the_schema_takes_the_bundled_study_and_refuses_a_typo(new_study):
    schema = json.loads(new_study().verosim("schema"))
    config = strict_yaml.parse((ROOT / "config.yaml").read_bytes())[0]
    jsonschema.validate(config, schema)
    config["analyses"]["removal"]["trails"] = "Frutos"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, schema)
