"""`python -m scripts.train_general TAKES ...` is `deepmimic general TAKES ...`."""

import sys

from deepmimic.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["general", *sys.argv[1:]]))
