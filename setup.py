"""Maps the top-level `data/`, `native/` and `web/` into the package. All else is in `pyproject.toml`."""

from setuptools import find_packages, setup

DATA = ("agents", "args", "characters", "motions", "policies", "samples", "terrains")
FILES = {
    **{f"deepmimic.data.{name}": ["*"] for name in DATA},
    "deepmimic.native": ["*.c", "*.h", "CMakeLists.txt", "examples/*"],
    "deepmimic.web": ["*.*", "page/*"],
}

setup(
    packages=[*find_packages(include=["deepmimic*"]), "deepmimic.data", *FILES],
    package_dir={f"deepmimic.{name}": name for name in ("data", "native", "web")},
    package_data=FILES,
    include_package_data=False,
    py_modules=[],
)
