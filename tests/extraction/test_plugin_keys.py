"""A plugin's key covers its own code, and only the version of a library that it builds on."""

import importlib
from functools import cache
from pathlib import Path

import sklearn

from polyfuse.core import keys

PLUGIN = """
from sklearn.neighbors import NearestCentroid
from polyfuse.core import Classifier
from centroids.helper import SCALE

class Centroids(Classifier, NearestCentroid):
    pass
"""


def test_a_plugin_on_scikit_learn_is_hashed_without_reading_it(tmp_path, monkeypatch):
    package = tmp_path / "centroids"
    package.mkdir()
    (package / "__init__.py").write_text(PLUGIN)
    (package / "helper.py").write_text("SCALE = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    component = importlib.import_module("centroids").Centroids
    read, digest = [], keys.file_digest
    monkeypatch.setattr(keys, "file_digest", lambda file: read.append(file) or digest(file))

    def key_in_a_new_process():
        monkeypatch.setattr(keys, "package_key", cache(keys.package_key.__wrapped__))
        return keys.source_key(component)

    found = [key_in_a_new_process()]
    assert key_in_a_new_process() == found[0]
    for file in sorted(package.glob("*.py")):
        file.write_text(file.read_text() + "SCALE = 2\n")
        found.append(key_in_a_new_process())
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    found.append(key_in_a_new_process())

    assert len(set(found)) == 4
    assert package / "helper.py" in read
    assert [file for file in read if file.is_relative_to(Path(sklearn.__file__).parent)] == []
