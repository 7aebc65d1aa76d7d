"""Which score file is which system's."""

from itertools import permutations, product

import numpy as np
import pytest

from polyfuse import DataError
from polyfuse.core.verification.profiles import Profiles
from polyfuse.datasets.systems import order_by_name, require_own_scores


@pytest.mark.parametrize(
    ("fitted", "new", "order"),
    [
        ("dev-a.txt dev-b.txt", "eval-b.txt eval-a.txt", [1, 0]),
        ("gmm.dev gmm-ubm.dev", "/x/gmm-ubm.eval /x/gmm.eval", [1, 0]),
        ("exp/x/dev exp/y/dev exp/z/dev", "Eval_Z.tsv Eval_X.tsv Eval_Y.tsv", [1, 2, 0]),
        ("x/dev_x y/dev_y", "y\\eval_y x\\eval_x", [1, 0]),
        ("sys1 sys2", "ecapa_2 resnet_1", [0, 1]),
        ("x/1 y/2", "x/2 y/1", [0, 1]),
        ("scores scores", "b a", [0, 1]),
    ],
)
def test_names_change_the_order_only_where_they_are_clear(fitted, new, order):
    assert order_by_name(fitted.split(), new.split()) == order


SYSTEMS = {
    "cosine": lambda z: 0.1 + 0.12 * z,
    "higher cosine": lambda z: 0.5 + 0.07 * z,
    "plda": lambda z: 12 * z - 30,
    "posterior": lambda z: 1 / (1 + np.exp(5 - 3 * z)),
}


def scores_of(names, rng, count, share, drift=0):
    is_target = np.arange(count) < share * count
    common = rng.normal(3.5 * is_target + drift, 0.8)
    return np.array([SYSTEMS[n](rng.normal(common, 0.6)) for n in names]), is_target


@pytest.mark.parametrize("fitted_to", [20, 2000])
def test_honest_trials_pass_however_few_unbalanced_or_drifted(fitted_to):
    rng, names = np.random.default_rng(0), list(SYSTEMS)
    profiles = Profiles.fit(*scores_of(names, rng, fitted_to, 0.2))
    for count, share, drift in product((1, 3, 30, 1000), (0, 0.01, 0.5, 1), (-1, 0, 1)):
        require_own_scores(profiles, names, names, scores_of(names, rng, count, share, drift)[0])


@pytest.mark.parametrize("names", list(permutations(SYSTEMS, 2)))
def test_swapped_systems_are_refused_at_any_share_of_targets(names):
    rng = np.random.default_rng(0)
    profiles = Profiles.fit(*scores_of(names, rng, 2000, 0.2))
    for share in (0.01, 0.5, 1):
        with pytest.raises(DataError):
            require_own_scores(profiles, names, names, scores_of(names, rng, 500, share)[0][::-1])
