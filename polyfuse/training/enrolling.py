"""Adds a class to a finished model, or more of one, without the data that it was trained on."""

from dataclasses import replace

import numpy as np

from polyfuse.core.model import Model
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.inventory import Inventory
from polyfuse.extraction.kind import Extracted, InputKind, Pass
from polyfuse.extraction.kinds import kind_of
from polyfuse.extraction.units import Block
from polyfuse.parallel import Workers


def extracted(kind: InputKind, dataset: Dataset, workers: Workers) -> tuple[Dataset, Block]:
    """Return the dataset with its decoded contents, and all its features."""
    how = Pass(workers, "Extracting features", with_content=True)
    inventory, blocks = Inventory.gathered(kind.map(Extracted.whole, dataset.samples, how))
    inventory.require_readable(dataset)
    block = replace(Block.join(blocks, kind.features), units=inventory.units)
    return inventory.with_contents(dataset), block


def with_class(model: Model, label: str, block: Block) -> Model:
    frames = {name: each.values for name, each in block.frames.items()}
    for member in model.members:
        counts = {label: len(frames[member.pair.feature.name])}
        kind_of(model).require_enough_frames(member.pair, counts, "what was given")
    rng = np.random.default_rng(0)
    most = model.recipe.frames_per_class
    capped = {
        name: values if len(values) <= most else rng.choice(values, most, replace=False)
        for name, values in frames.items()
    }
    return model.enrolled({label: capped})
