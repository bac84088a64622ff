import tomllib
from pathlib import Path

from tests.support import ROOT


def test_the_wheel_gets_every_file_of_the_packages():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    shipped = {
        path
        for package in build["packages"]
        for pattern in ("*.py", *build["package-data"].get(package, ()))
        for path in (ROOT / build["package-dir"].get(package, Path(*package.split(".")))).glob(pattern)
    }
    present = {
        path
        for folder in build["package-dir"].values()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert shipped == present
