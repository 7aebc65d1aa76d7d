"""Every registered part keeps the contract that plugins are held to."""

import pytest

from polyfuse.core.parts import load_component
from polyfuse.testing import check_classifier, check_combiner, check_extractor, check_recipe
from tests.helpers import REGISTRY

NEED_AN_ENCODER = {"embedding", "neural"}


def names(kind):
    return sorted(
        e.spec.name for e in REGISTRY.entries if (e.kind, e.package) == (kind, "polyfuse")
    )


@pytest.fixture
def encoder(name, request):
    if name in NEED_AN_ENCODER:
        return request.getfixturevalue("shared") / "models" / "campplus.onnx"
    return None


@pytest.mark.parametrize("name", names("extractor"))
def test_extractors(name, encoder):
    if load_component(REGISTRY.find("extractor", name)).input not in ("audio", "path"):
        pytest.skip("It takes neither audio nor a file.")
    check_extractor(name, encoder=encoder)


@pytest.mark.parametrize("name", names("classifier"))
def test_classifiers(name):
    check_classifier(name)


@pytest.mark.parametrize("name", names("combiner"))
def test_combiners(name):
    check_combiner(name)


@pytest.mark.parametrize("name", names("recipe"))
def test_recipes(name, encoder):
    check_recipe(name, encoder=encoder)
