"""Runs that are killed, cut in two, or left to go on. Linux only, from a checkout with `[test,benchmark]`.

python -m benchmarks.faults kills    # SIGKILL at 30 random moments, a third of them inside a save
python -m benchmarks.faults hosts    # as root: two network namespaces, a cut link and a killed rank
python -m benchmarks.faults long [--samples 5000000]   # memory and disk over ten times a walk's length
"""

import argparse
import contextlib
import os
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.jobs import watched_training
from deepmimic.models.model_file import load_model
from support.helpers import DEEPMIMIC, run, small_agent, start, wait_until
from support.runs import check_logs_are_whole, rows

TRAIN = [*DEEPMIMIC, "train"]
TIMEOUT = 15


def finish(*flags):
    """Resume for a little, and check that no row is lost or doubled."""
    run(
        *TRAIN,
        "--resume",
        "--max_samples",
        load_model(Path("output")).record["samples"] + 128,
        *flags,
    )
    check_logs_are_whole()


def kills(_):
    random, in_saves = np.random.default_rng(0), 0
    flags = *small_agent(ActorNet=[256], OutputIters=1), "--resume", "--max_samples", 10**7
    partial, table = Path("output/.agent0_model.partial.ckpt"), Path("output/progress.csv")
    for attempt in range(30):
        stamp = table.stat().st_mtime_ns if table.exists() else 0
        partial.unlink(missing_ok=True)
        with start(*TRAIN, *flags) as job:
            if attempt % 3 == 0:  # At any time, start-up included.
                time.sleep(random.uniform(0.5, 4))
            else:
                wait_until(
                    lambda stamp=stamp, job=job: (
                        job.poll() or (table.exists() and table.stat().st_mtime_ns != stamp)
                    )
                )
                time.sleep(random.uniform(0, 0.5))
                while attempt % 3 == 1 and not partial.exists() and job.poll() is None:
                    pass
            assert job.poll() is None, job.stdout.read()
            job.kill()
        in_saves += partial.exists()
    finish()
    print(
        f"30 kills, {in_saves} of them inside a save: every start resumed, and {len(rows())} rows are whole"
    )


@contextlib.contextmanager
def two_hosts():
    """Namespaces named by their addresses, and a stand-in for ssh that enters one."""
    hosts = ["10.77.0.1", "10.77.0.2"]
    with contextlib.ExitStack() as cleanup:
        for host in hosts:
            run("ip", "netns", "add", host)
            cleanup.callback(run, "ip", "netns", "delete", host)
        peer = "peer", "name", "wire", "netns", hosts[1]
        run("ip", "link", "add", "wire", "netns", hosts[0], "type", "veth", *peer)
        for host in hosts:
            run("ip", "-n", host, "address", "add", f"{host}/24", "dev", "wire")
            for device in ("lo", "wire"):
                run("ip", "-n", host, "link", "set", device, "up")
        Path("hosts").write_text("\n".join(hosts) + "\n")
        Path("enter").write_text(
            '#!/bin/sh\n[ "$1" = -x ] && shift\nhost=$1; shift\nexec ip netns exec "$host" sh -c "$*"\n'
        )
        Path("enter").chmod(0o755)
        yield hosts


def hosts(_):
    # The namespaces share a machine, and MPI would go round the link through its memory.
    os.environ.update(MPIR_CVAR_NOLOCAL="1", UCX_TLS="tcp,self", FI_PROVIDER="tcp")
    with two_hosts() as (near, far):
        mpi = f"--mpi_args=-f hosts -iface wire -launcher ssh -launcher-exec {Path('enter').absolute()}"
        flags = *small_agent(), "--resume", "--num_workers", 2, mpi
        command = "ip", "netns", "exec", near, *TRAIN, *flags

        def far_ranks():
            processes = map(
                psutil.Process, map(int, run("ip", "netns", "pids", far).stdout.split())
            )
            return [
                process for process in processes if "training.worker" in "".join(process.cmdline())
            ]

        faults = {
            "cut link": lambda: run("ip", "-n", far, "link", "set", "wire", "down"),
            "killed rank": lambda: far_ranks()[0].send_signal(signal.SIGKILL),
        }
        for name, fault in faults.items():
            count = len(rows())
            with start(*command, "--max_samples", 10**7, "--rank_timeout", TIMEOUT) as job:
                try:
                    wait_until(lambda count=count, job=job: len(rows()) > count + 8 or job.poll())
                    assert far_ranks(), job.stdout.read()
                    fault()
                    began = time.monotonic()
                    assert job.wait(3 * TIMEOUT)
                finally:
                    job.kill()
            seconds = time.monotonic() - began
            wait_until(lambda: not far_ranks(), 2 * TIMEOUT)
            run("ip", "-n", far, "link", "set", "wire", "up")
            run(*command, "--max_samples", load_model(Path("output")).record["samples"] + 128)
            check_logs_are_whole()
            print(
                f"{name}: the job failed after {seconds:.0f} s, and resumed on both hosts",
                flush=True,
            )


def long(options):
    job = watched_training(Path("output"), engine="vector", max_samples=options.samples)
    for name, sizes in (("resident", job.memory), ("on disk", job.disk)):
        medians = (f"{np.median(part):.1f}" for part in np.array_split(sizes, 5))
        print(f"MB {name}, the median of each fifth: {', '.join(medians)}")
    check_logs_are_whole()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=["kills", "hosts", "long"])
    parser.add_argument("--samples", type=int, default=5_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {"kills": kills, "hosts": hosts, "long": long}[options.fault](options)


if __name__ == "__main__":
    main()
