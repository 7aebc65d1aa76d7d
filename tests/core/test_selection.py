import numpy as np

from polyfuse.core import selection, softmax
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.registry import Registry
from polyfuse.core.selection import choose_combiner, clearly_worse
from tests.helpers import REGISTRY, install_plugin, opinions_of, tuning_data

TRUTH = np.arange(300) % 3
FOLDS = np.arange(300) // 150


def data_from(believed, groups=None):
    """Members that each lean towards the classes they are given."""
    noise = np.random.default_rng(0).normal(size=(len(believed), 300, 3))
    return tuning_data(opinions_of(softmax(noise + 1.5 * np.eye(3)[believed])), TRUTH, groups)


def chosen(data, folds=FOLDS, registry=REGISTRY):
    return choose_combiner(registry, data, folds)


def test_equal_members_get_the_mean():
    assert chosen(data_from([TRUTH] * 3)).name == "mean"


def test_useless_members_get_weights_but_nothing_richer():
    guesses = np.random.default_rng(1).integers(3, size=(4, 300))
    assert chosen(data_from([TRUTH, *guesses])).component.complexity == 3


def test_members_that_swap_classes_get_a_combiner_that_learns_classes():
    assert chosen(data_from([(TRUTH + 1) % 3] * 3)).new().depends_on_classes()


def test_a_few_groups_are_too_little_evidence():
    assert chosen(data_from([(TRUTH + 1) % 3] * 3, groups=FOLDS)).name == "mean"


def test_with_nothing_to_hold_out_the_simplest_is_chosen():
    folds = np.where(FOLDS, NO_FOLD, 0)
    assert chosen(data_from([(TRUTH + 1) % 3] * 3), folds).name == "mean"


def test_differences_are_paired_and_counted_by_group():
    rival = np.arange(100) >= 50
    wrong = rival | (np.arange(100) < 5)
    assert clearly_worse(wrong, rival, np.arange(100))
    assert not clearly_worse(rival, wrong, np.arange(100))
    assert not clearly_worse(wrong, rival, np.arange(100) // 5)


def test_large_tuning_sets_are_sampled(monkeypatch):
    sizes, real = set(), selection.out_of_fold
    monkeypatch.setattr(selection, "_MOST_SAMPLES", 90)
    monkeypatch.setattr(
        selection, "out_of_fold", lambda *given: sizes.add(len(given[2])) or real(*given)
    )
    chosen(data_from([TRUTH] * 2))
    assert sizes == {90}


def test_plugins_take_part_only_if_they_declare_a_complexity_and_work(tmp_path, monkeypatch):
    source = """
        from polyfuse.core import Combiner, Spec, hookimpl

        class Undeclared(Combiner):
            def support(self, opinions):
                return opinions.mean_probabilities()[:, [1, 2, 0]]

        class Declared(Undeclared):
            complexity = 1

        class Broken(Combiner):
            complexity = 0

            def support(self, opinions):
                raise RuntimeError

        @hookimpl
        def polyfuse_combiners():
            names = ["Undeclared", "Declared", "Broken", "Absent"]
            return [Spec(name.lower(), "", f"rotations:{name}") for name in names]
    """
    monkeypatch.syspath_prepend(install_plugin(tmp_path, "rotations", source))
    assert chosen(data_from([(TRUTH + 1) % 3] * 3), registry=Registry()).name == "declared"
