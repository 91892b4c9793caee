"""Which words of a page lead to the glossary."""

import re

import pytest
from verosim.site import glossary
from verosim.site.literal import hide, reveal_text
from verosim.wording import words as catalogues
from verosim.wording.words import Words


@pytest.fixture
def links(monkeypatch):
    """The text and target of each link, on a page that holds this sentence of a catalogue."""

    def find(sentence, language="en", page="{}", **fields):
        real = catalogues._entry
        monkeypatch.setattr(catalogues, "_entry", lambda key: {language: sentence} if key == "test" else real(key))
        said = glossary.FlaggingWords(language)("test", **fields)
        source = reveal_text(glossary.linked(page.replace("{}", hide(said)), Words(language)))
        assert re.sub("</?a[^>]*>", "", source) == page.replace("{}", sentence.format(**fields))
        return [(text, target) for target, text in re.findall(r'#([\w-]+)">(.*?)</a>', source)]

    return find


def test_the_longest_term_is_linked_once(links):
    found = links("Odds ratio, odds ratios and odds, by Holm's rule.")
    assert found == [("Odds ratio", "odds-ratio"), ("odds", "odds"), ("Holm's", "holm")]


def test_terms_are_those_of_the_pages_language(links):
    assert links("Hay sobredispersión, no overdispersion.", "es") == [("sobredispersión", "overdispersion")]


def test_a_users_label_is_never_a_term(links):
    assert links("The effect of {cluster} on {prior}.", cluster="cluster", prior="odds ratio") == []
    assert links("{label} ratio, in each cluster.", label="odds") == [("cluster", "cluster")]


def test_parts_of_words_and_keys_of_the_config_are_not_terms(links):
    assert links("A priority: set clusters: [tank] or not_clusters, or truncated: {{above: 0}}.") == []


def test_an_attribute_gets_no_link(links):
    assert links("R²", page='<div aria-label="{}">{}</div>') == [("R²", "r-squared")]


@pytest.mark.parametrize("language", ["en", "es"])
def test_each_term_is_found_by_its_own_name(links, language):
    words = Words(language)
    # These are everyday words too, so they count only within a phrase.
    in_phrases = {"link", "smooth", "power", "evidence"}
    for key in set(words.keys_under(glossary.TERMS)) - in_phrases:
        assert key in [target for _, target in links(words(f"{glossary.TERMS}.{key}.name"), language)]
