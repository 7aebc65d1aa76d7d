"""scikit-learn's bundled digits, described in three ways, for the demo."""

from pathlib import Path

import numpy as np

from polyfuse.core.arrays import Floats


def write_digits(root: Path) -> None:
    """Write a folder of tables, in which every other digit is for testing."""
    from sklearn.datasets import load_digits  # Slow to import.

    digits = load_digits()
    rows = (
        f"{at},{label},{'test' if at % 2 else 'train'}\n" for at, label in enumerate(digits.target)
    )
    (root / "labels.csv").write_text("id,label,split\n" + "".join(rows))
    for name, values in _views(digits.images).items():
        np.save(root / f"{name}.npy", values)


def _views(images: Floats) -> dict[str, Floats]:
    inked = images > 4
    sides = (inked, inked[:, :, ::-1], inked.swapaxes(1, 2), inked.swapaxes(1, 2)[:, :, ::-1])
    return {
        "profiles": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
        "spectrum": np.abs(np.fft.rfft2(images)).reshape(len(images), -1),
        "margins": np.hstack([np.where(s.any(axis=2), s.argmax(axis=2), 8) for s in sides]),
    }
