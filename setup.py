"""Maps the top-level `data/` into the package. All else is in `pyproject.toml`."""

from setuptools import find_packages, setup

FOLDERS = ("agents", "args", "characters", "motions", "policies", "terrains")

setup(
    packages=[
        *find_packages(include=["deepmimic*"]),
        "deepmimic.data",
        *(f"deepmimic.data.{name}" for name in FOLDERS),
    ],
    package_dir={"deepmimic.data": "data"},
    package_data={f"deepmimic.data.{name}": ["*"] for name in FOLDERS},
    py_modules=[],
)
