# SPDX-License-Identifier: MIT
"""Figures from stock programs: verbs programs under verbsim, and its peers without it.

Times are means in seconds, so that stalls count. Rates are per second.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Sequence

from launch import PATIENCE, BenchError, Command, Setup
from launch import find_figure, free_tcp_port, installed, positive_figure, run, run_pair, words

LOOPBACK = "127.0.0.1"
MICROSECOND = 1e-6
WITHOUT_LIBRARY = ["env", "-u", "LD_PRELOAD"]


def table_figure(output: str, column: str) -> float:
    """Reads a column from the line that follows perftest's headings."""
    match = re.search(r"^ *(#bytes.*)\n(.*)", output, re.MULTILINE)
    if match:
        names = match[1].replace("% percentile", "%").replace("BW ", "").split()
        cells = dict(zip(names, match[2].split()))
        if column in cells:
            return positive_figure(cells[column], output)
    raise BenchError(f'no column "{column}" in:\n{output}')


def run_emulated(setup: Setup, command: Command, path: str = "auto", refused: bool = False) -> str:
    launcher = [setup.built("without_process_vm")] if refused else []
    server = [*command, "-p", free_tcp_port()]
    verbsim = [*launcher, *setup.verbsim("pair"), "--path", path]
    return run_pair(setup, verbsim, server, [*server, LOOPBACK])


def run_peer(setup: Setup, server: Command, client: Command) -> str:
    """`verbsim pair` only starts and ends these programs: they do not load its library."""
    server, client = [*WITHOUT_LIBRARY, *server], [*WITHOUT_LIBRARY, *client]
    return run_pair(setup, setup.verbsim("pair"), server, client)


def latency_command(setup: Setup, verb: str, count: int, size: int = 8) -> Command:
    sizing = [] if verb == "atomic" else ["-s", size]
    return [installed(f"ib_{verb}_lat"), "-F", *sizing, "-n", setup.count(count)]


def latency_in(output: str, column: str = "t_avg") -> float:
    """Half a round trip for send and write, and a whole one for read and atomic."""
    return table_figure(output, f"{column}[usec]") * MICROSECOND


def perftest_latency(
    setup: Setup, verb: str, count: int, path: str = "auto", column: str = "t_avg", size: int = 8
) -> float:
    return latency_in(run_emulated(setup, latency_command(setup, verb, count, size), path), column)


def send_latency_on(setup: Setup, config: str, count: int) -> float:
    """From vsim1 to vsim0 of the default node, in the fabric that config describes."""
    server = [*latency_command(setup, "send", count), "-p", free_tcp_port(), "-d"]
    with tempfile.NamedTemporaryFile("w") as file:
        print(config, file=file, flush=True)
        verbsim = [*setup.verbsim("pair"), "--config", file.name]
        return latency_in(
            run_pair(setup, verbsim, [*server, "vsim0"], [*server, "vsim1", LOOPBACK])
        )


def rate_command(setup: Setup, verb: str, size: int, count: int, post_list: int = 1) -> Command:
    options = ["-F", "--noPeak", "-s", size, "-n", setup.count(count), "-l", post_list]
    return [installed(f"ib_{verb}_bw"), *options]


def rate_in(output: str) -> float:
    """Messages a second. The bandwidth column is avoided, because its MB are MiB."""
    return table_figure(output, "MsgRate[Mpps]") * 1e6


def perftest_rate(
    setup: Setup,
    verb: str,
    size: int,
    count: int,
    post_list: int = 1,
    path: str = "auto",
    refused: bool = False,
) -> float:
    command = rate_command(setup, verb, size, count, post_list)
    return rate_in(run_emulated(setup, command, path, refused))


def pingpong_round_trip(setup: Setup, count: int) -> float:
    output = run_emulated(setup, [installed("ibv_rc_pingpong"), "-e", "-n", setup.count(count)])
    return find_figure(r"= (\S+) usec/iter", output) * MICROSECOND


def ucx_times(setup: Setup, test: str, counts: dict[int, int]) -> dict[int, float]:
    """The time for a message of each size, over its count. tag_lat's is half a round trip."""
    with tempfile.NamedTemporaryFile("w", prefix="verbsim-bench-") as batch:
        for size, count in counts.items():
            print(f"size{size} -t {test} -s {size} -n {count} -w {count // 10}", file=batch)
        batch.flush()
        server = ["UCX_TLS=sm,self", installed("ucx_perftest"), "-p", free_tcp_port()]
        server += ["-b", batch.name]
        output = run_peer(setup, server, [*server, LOOPBACK, "-f", "-v"])
    # The last column is overall_mr, in messages a second.
    return {size: 1 / find_figure(rf"^size{size},.*,(\d+)$", output) for size in counts}


def ucx_latency(setup: Setup, count: int) -> float:
    return ucx_times(setup, "tag_lat", {8: setup.count(count)})[8]


def ucx_rate(setup: Setup, size: int, count: int) -> float:
    return 1 / ucx_times(setup, "tag_bw", {size: setup.count(count)})[size]


def qperf_request(address: str, test: str, size: int) -> Command:
    return [address, "--time", 1, "--msg_size", size, "--unify_units", test, "quit"]


def tcp_bandwidth_in(output: str) -> float:
    return find_figure(r"bw += +(\S+) bytes/sec", output)


def tcp_bandwidth(setup: Setup, size: int) -> float:
    server = [installed("qperf"), "--listen_port", free_tcp_port()]
    client = [*server, *qperf_request(LOOPBACK, "tcp_bw", size)]
    return tcp_bandwidth_in(run_peer(setup, server, client))


def mean_lifetime(command: Sequence[str], count: int, status: int) -> float:
    """Spawns directly, because the overhead of subprocess would pull a ratio towards 1."""
    silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    environment = dict(os.environb)
    start = time.perf_counter()
    for _ in range(count):
        pid = os.posix_spawn(command[0], list(command), environment, file_actions=silence)
        exited = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if exited != status:
            raise BenchError(f"{' '.join(command)} exited with {exited}")
    return (time.perf_counter() - start) / count


def emulated_listing_time(setup: Setup, count: int) -> float:
    command = words([setup.built("verbsim"), "run", "--", installed("ibv_devices")])
    output = run(command)
    if "vsim0" not in output:
        raise BenchError(f"ibv_devices does not list vsim0:\n{output}")
    return mean_lifetime(command, setup.count(count), 0)


def bare_listing_time(setup: Setup, count: int) -> float:
    """On a kernel without RDMA, ibv_devices loads, looks, says so and exits with 1."""
    command = [installed("ibv_devices")]
    trial = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    if trial.returncode and "Failed to get IB devices list" not in trial.stderr:
        raise BenchError(f"ibv_devices exited with {trial.returncode}\n{trial.stderr}")
    return mean_lifetime(command, setup.count(count), trial.returncode)


def trial_time(setup: Setup, count: int) -> float:
    """An exploration's whole time, shared among its trials and its two undisturbed runs."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--jobs=1", "--faults=calls", f"--out={out}"]
        command = [setup.built("verbsim"), "explore", *options, "--", *device_query()]
        seconds = mean_lifetime(words(command), 1 if setup.tiny else count, 0)
        trials = json.loads(Path(out, "report.json").read_text())["trials"]
    return seconds / (len(trials) + 2)


def plain_run_time(setup: Setup, count: int) -> float:
    command = [setup.built("verbsim"), "run", "--", *device_query()]
    return mean_lifetime(words(command), setup.count(count), 0)


def device_query() -> list[str]:
    return [installed("ibv_devinfo"), "-v"]
