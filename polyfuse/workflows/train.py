"""Trains a model and stores it."""

from collections.abc import Sequence

from polyfuse.core.thresholds import Goal
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets.loading import AnyPath
from polyfuse.storage.names import require_valid_name
from polyfuse.workflows.alternatives import every_pair
from polyfuse.workflows.drafts import Draft, Trained
from polyfuse.workflows.panel import build_panel
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.setup import Setup
from polyfuse.workflows.strangers import methods_to_try


def train(
    data: AnyPath,
    *,
    name: str,
    recipe: AnyPath | None = None,
    pairs: Sequence[str] | None = None,
    add_pairs: Sequence[str] | None = None,
    combiner: str | None = None,
    tune: AnyPath | None = None,
    background: AnyPath | None = None,
    reliability: float | None = None,
    max_reject: float | None = None,
    false_accept: float | None = None,
    normalisation: str | None = None,
    band: str | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    seed: int = 0,
    store: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Trained:
    """Train a model on recordings or tables, and store it as the next version of `name`.

    `pairs` and `combiner` replace the recipe's, and `add_pairs` extends it. The combiner and the
    thresholds are fitted on `tune`, or without it on out-of-fold opinions. `reliability` or
    `max_reject` says how readily the model should answer `unsure`, and `false_accept` how readily
    `unknown`; all are percentages.
    """
    require_valid_name(name)
    setup = Setup(
        data,
        recipe=recipe,
        pairs=pairs,
        add_pairs=add_pairs,
        tune=tune,
        background=background,
        channel=channel,
        encoder=encoder,
        seed=seed,
        store=store,
        jobs=jobs,
        scheduler=scheduler,
        fresh=fresh,
        band=band,
        combiner=combiner,
        normalisation=normalisation,
        false_accept=valid_rate(false_accept),
    )
    chosen, registry = setup.recipe, setup.registry
    goal = Goal.of(chosen.rejection_cost, reliability, max_reject)
    corpus = setup.load(Plan.resolve(registry, chosen, every_pair(chosen), [chosen.combiner]))
    methods_to_try(chosen.normalisation, len(corpus.train.classes))

    chosen = setup.settled(corpus)
    lab = setup.lab(Plan.resolve(registry, chosen, chosen.pairs, [chosen.combiner]))
    command = setup.command("train", name=name, reliability=reliability, max_reject=max_reject)
    draft = Draft.of(lab, build_panel(lab, corpus), goal)
    return draft.save(name, "train", setup.recipe_name, command)
