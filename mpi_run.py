"""Train on several workers. Takes the flags of `deepmimic train`, and sets itself up if need be."""

import sys

from run import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
