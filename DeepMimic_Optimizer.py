"""One rank of a training job: `mpiexec -n N python DeepMimic_Optimizer.py --arg_file FILE`."""

import sys

from deepmimic.cli.main import optimizer_main

if __name__ == "__main__":
    sys.exit(optimizer_main())
