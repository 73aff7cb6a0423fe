"""One rank of a training job."""

import os
import shlex
import signal
import sys
import threading
import traceback
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from deepmimic.config.resolve import TrainingRequest, training_request
from deepmimic.training.loop import Launch
from deepmimic.training.rank import train
from deepmimic.util.arguments import parse_command_line
from deepmimic.util.communicator import MpiCommunicator, connect, on_every_rank
from deepmimic.util.errors import BAD_INPUT, FAILURE, InputError, program, reporting_errors


def _obey_launcher(stop: threading.Event) -> None:
    while os.read(0, 64):
        stop.set()
    # The launcher is gone. Ranks that lived on would fight a resumed run for the folder.
    os._exit(FAILURE)


def work(
    words: Sequence[str],
    started: float,
    columns: int,
    request: TrainingRequest | None = None,
    launched: bool = False,
) -> int:
    launch = Launch(shlex.join(["deepmimic", "train", *words]), started, columns, program())
    alone = False

    def stop(number: int, _: object) -> None:
        # A second Ctrl-C does not wait. Ranks may get one twice: from the terminal and mpiexec.
        if alone and number == signal.SIGINT and launch.stop.is_set():
            raise KeyboardInterrupt
        launch.stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    communicator = connect()
    alone = communicator.size == 1
    if launched and communicator.rank == 0:
        threading.Thread(target=_obey_launcher, args=[launch.stop], daemon=True).start()

    def run() -> int:
        try:
            checked = request or on_every_rank(
                communicator, lambda: training_request(parse_command_line(words))
            )
            if isinstance(communicator, MpiCommunicator):
                communicator.watchdog.seconds = checked.settings.rank_timeout
            with threadpool_limits(1):
                train(checked, communicator, launch)
        except InputError:
            # All ranks raise it together, and one message is enough.
            if communicator.rank == 0:
                raise
            return BAD_INPUT
        return 0

    try:
        status = reporting_errors(run)
    except Exception:
        traceback.print_exc()
        status = FAILURE
    if status == FAILURE:
        # The other ranks would wait for this one for ever.
        communicator.abort(status)
    return status


if __name__ == "__main__":
    sys.exit(
        reporting_errors(
            lambda: work(sys.argv[3:], float(sys.argv[1]), int(sys.argv[2]), launched=True)
        )
    )
