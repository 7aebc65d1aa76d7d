"""polyfuse's wheel and plugin packages, installed by pip into a clean environment."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from polyfuse.testing import check_extractor
from tests.helpers import ROOT

EXAMPLE = ROOT / "examples" / "polyfuse-pitch"
TUTORIAL, REFERENCE = (ROOT / "docs" / "plugins.md").read_text().split("\n## Registration\n")


def borrow_libraries(site, folder):
    """Lend this environment's packages, but not its polyfuse: installing them takes minutes."""
    folder.mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if "polyfuse" not in each.name:
            (folder / each.name).symlink_to(each)
    (site / "borrowed.pth").write_text(f"{folder}\n")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run a command in an environment that has polyfuse's wheel, and can reach no index."""
    root = tmp_path_factory.mktemp("clean")
    venv.create(root / "venv", symlinks=True)
    scripts = root / "venv" / "bin"
    borrow_libraries(next(root.glob("venv/lib/*/site-packages")), root / "libraries")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    # pip reads the second of these as the value of `build isolation`.
    env |= {
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(program, *arguments, status=0, cwd=None):
        start = (
            [scripts / program] if program == "polyfuse" else [scripts / "python", "-m", program]
        )
        command = [*start, *map(str, arguments)]
        done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    run("hatchling", "build", "--target", "wheel", "--directory", root / "dist", cwd=ROOT)
    run("pip", "install", "--no-deps", *root.glob("dist/*.whl"), cwd=root)
    assert str(root) in run("pip", "show", "polyfuse", cwd=root).stdout
    return run


def rows(run, *arguments):
    return json.loads(run("polyfuse", *arguments, "--format", "json").stdout)


def test_the_example_works_beside_the_built_ins_until_it_is_uninstalled(run, voices):
    shutil.copytree(EXAMPLE, "example")
    run("pip", "install", "./example")
    run("pytest", "example")
    run(
        *("polyfuse", "train", voices / "train", "--tune", voices / "tune", "--name", "m"),
        *("--pair", "histogram(bins=12):pitch", "--pair", "histogram:lpc", "--pair", "gmm:pitch"),
        *("--pair", "gmm:mel-cepstrum", "--combiner", "inverse-entropy", "--jobs", 1),
    )
    found = rows(run, "identify", "m", voices / "test" / "voice-2", "--jobs", 1)
    assert {each["candidates"][0]["label"] for each in found} == {"voice-2"}

    run("pip", "uninstall", "--yes", "polyfuse-pitch")
    systems = {row["system"] for row in rows(run, "query", "select system from results")}
    assert systems >= {"histogram(bins=12):pitch", "inverse-entropy"}
    refusal = run("polyfuse", "identify", "m", voices / "test", status=1).stderr
    assert "the package polyfuse-pitch" in refusal


def test_the_tutorial_goes_from_a_new_package_to_a_model(run, voices):
    shutil.copytree(voices / "train", "recordings")
    outputs = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, flags=re.DOTALL):
        if language == "sh":
            outputs += [run(*shlex.split(line)).stdout for line in text.splitlines()]
        else:
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text)
    assert "3 passed" in outputs[2]  # The tests that `--new` wrote.
    found = rows(run, "identify", "timbre", voices / "test" / "voice-3", "--jobs", 1)
    assert {each["candidates"][0]["label"] for each in found} == {"voice-3"}


def test_the_references_extractor_of_files_keeps_its_contract():
    names = {"__name__": __name__}
    exec(re.findall(r"```python\n(.*?)```", REFERENCE, flags=re.DOTALL)[0], names)
    check_extractor(names["ByteShares"], files=[EXAMPLE / "README.md", EXAMPLE / "pyproject.toml"])
