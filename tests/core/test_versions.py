import json
import subprocess
import sys

import av
import duckdb
import scipy
import sklearn

from polyfuse.core.versions import package_versions
from tests.helpers import cli_json


def test_a_run_records_what_shaped_its_scores(store):
    [model] = cli_json("models", "m")
    modules = {"scikit-learn": sklearn, "scipy": scipy, "duckdb": duckdb, "av": av}
    expected = {name: module.__version__ for name, module in modules.items()}
    assert model["packages"].items() >= (expected | {"ffmpeg": av.ffmpeg_version_info}).items()


def test_a_plugin_comes_with_all_that_it_requires(tmp_path, monkeypatch):
    requirements = {
        "my-plugin": ["polyfuse", "Big.Net[fast] (>=1)", "absent", 'linter; extra == "dev"'],
        "big-net": ["my_plugin", "tensors>=2", "kernels ; extra == 'fast'"],
        "tensors": [],
        "kernels": [],
        "linter": [],
    }
    for name, required in requirements.items():
        (folder := tmp_path / f"{name.replace('-', '_')}-3.dist-info").mkdir()
        lines = [f"Name: {name}", "Version: 3", *(f"Requires-Dist: {each}" for each in required)]
        (folder / "METADATA").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    added = dict(package_versions(["my-plugin"]).items() - package_versions().items())
    assert added == dict.fromkeys(["my-plugin", "big-net", "tensors", "kernels"], "3")


def test_no_package_is_imported_for_its_version():
    code = (
        "import json, sys; from polyfuse.core.versions import package_versions;"
        "print(json.dumps([list(package_versions()), list(sys.modules)]))"
    )
    named, imported = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert {"scipy", "onnxruntime"} <= set(named)
    assert not {"av", "duckdb", "numpy", "onnxruntime", "scipy", "sklearn"} & set(imported)
