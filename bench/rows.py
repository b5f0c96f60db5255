# SPDX-License-Identifier: MIT
"""The rows of the report: the work, what it is compared with, and the target.

Counts make each measurement last a few tenths of a second.
"""

import features
import growth
import memory
import mpi
import stock
import sweeps
import timed
import wire
from memory import KIB, MIB
from row import GIGABYTES_A_SECOND, MICROSECONDS, MILLIONS_A_SECOND, MILLISECONDS
from row import Peer, Pinning, Row, Target, Unit

LIST_LENGTH = 32
CROWD = 10_000
FAR_APART = "[device vsim0]\nswitch = leaf0\n[device vsim1]\nswitch = leaf49\n"


def word_latency_row(verb: str, span: str) -> Row:
    return Row(
        f"{verb}-lat",
        f"`ib_{verb}_lat`, 8 bytes, {span}",
        MICROSECONDS,
        lambda s: stock.perftest_latency(s, verb, 100_000),
        Peer(f"one bare {verb}", lambda s: timed.cheapest_copy(s, verb, 8, 50_000)),
        Target("≤", 1.25),
    )


def send_latency_row(size: int) -> Row:
    return Row(
        "send-lat-sizes",
        "`ib_send_lat`, 64 B to 64 KiB, one way",
        MICROSECONDS,
        lambda s: stock.perftest_latency(s, "send", sweeps.count_for(s, size), size=size),
        Peer("one bare write", lambda s: sweeps.copy_time(s, "write", size)),
        Target("≤", 1.25),
        size=size,
    )


def bandwidth_row(verb: str) -> Row:
    return Row(
        f"{verb}-bw",
        f"`ib_{verb}_bw`, 1 MiB",
        GIGABYTES_A_SECOND,
        lambda s: stock.perftest_rate(s, verb, MIB, 1500) * MIB,
        Peer("UCX `tag_bw`", lambda s: stock.ucx_rate(s, MIB, 1500) * MIB),
        Target("≥", 1),
    )


def refused_bandwidth_row(verb: str) -> Row:
    return Row(
        f"{verb}-bw-refused",
        f"`ib_{verb}_bw`, 1 MiB, `process_vm_*` refused",
        GIGABYTES_A_SECOND,
        lambda s: stock.perftest_rate(s, verb, MIB, 750, refused=True) * MIB,
        Peer("bare `pwrite`", lambda s: MIB / timed.bare_copy(s, "pwrite", MIB, 750)),
        Target("≥", 0.8),
    )


def wire_bandwidth_row(name: str, where: str, link: wire.Link) -> Row:
    return Row(
        name,
        f"`ib_write_bw`, 64 KiB, between two fabrics {where}",
        GIGABYTES_A_SECOND,
        lambda s: wire.write_bandwidth(s, link, 64 * KIB, 25_000),
        Peer("qperf `tcp_bw`", lambda s: wire.tcp_bandwidth(s, link, 64 * KIB)),
        Target("≥", 0.5),
        Pinning.TWO_HOSTS,
    )


def cq_events_row(name: str, with_events: int) -> Row:
    return Row(
        name,
        f"An event among {CROWD:,} CQs on a channel, of which {with_events:,} take turns",
        MICROSECONDS,
        lambda s: timed.event_among_cqs(s, CROWD, with_events, 30_000),
        Peer("among 10", lambda s: timed.event_among_cqs(s, 10, 10, 30_000)),
        Target("≤", 1.5),
        Pinning.ONE_PROCESS,
    )


def threads_row(traffic: str, receives: int, waiting: str, size: int) -> Row:
    how = "wait on one channel" if waiting == "events" else "poll"
    arguments = [size, traffic, waiting, receives]
    return Row(
        f"threads-{traffic}-{receives}-{waiting}",
        f"64 threads at each end {traffic} messages on 8 QPs and an SRQ of {receives}, and {how}",
        MILLIONS_A_SECOND,
        lambda s: timed.thread_rate(s, "auto", arguments),
        Peer("packet path", lambda s: timed.thread_rate(s, "packet", arguments)),
        Target("≥", 1),
        Pinning.FREE,
        size=size,
    )


ROWS = [
    Row(
        "send-lat",
        "`ib_send_lat`, 8 bytes, one way",
        MICROSECONDS,
        lambda s: stock.perftest_latency(s, "send", 300_000),
        Peer("UCX `tag_lat`", lambda s: stock.ucx_latency(s, 300_000)),
        Target("≤", 2),
    ),
    Row(
        "send-rate",
        "`ib_send_bw`, 8 bytes, messages",
        MILLIONS_A_SECOND,
        lambda s: stock.perftest_rate(s, "send", 8, 1_000_000),
        Peer("UCX `tag_bw`", lambda s: stock.ucx_rate(s, 8, 1_000_000)),
        Target("≥", 0.5),
    ),
    Row(
        "send-lat-tree",
        "`ib_send_lat`, 8 bytes, across the five switches of a 1,000-node fat tree",
        MICROSECONDS,
        lambda s: stock.send_latency_on(s, FAR_APART + growth.fat_tree(1000), 300_000),
        Peer("on one switch", lambda s: stock.send_latency_on(s, "", 300_000)),
        Target("≤", 1.1),
    ),
    *map(send_latency_row, (64, 2 * KIB, 64 * KIB)),
    word_latency_row("write", "one way"),
    word_latency_row("read", "round trip"),
    Row(
        "atomic-lat",
        "`ib_atomic_lat`, round trip",
        MICROSECONDS,
        lambda s: stock.perftest_latency(s, "atomic", 5000),
        Peer("eventfd round trip", lambda s: timed.bare_round_trip(s, "eventfd", 5000)),
        Target("≤", 1.5),
        Pinning.HCA_WITH_SERVER,
    ),
    Row(
        "write-list",
        "`ib_write_bw`, 8 bytes, lists of 32 that lie 64 bytes apart, messages",
        MILLIONS_A_SECOND,
        lambda s: stock.perftest_rate(s, "write", 8, 20_000 * LIST_LENGTH, LIST_LENGTH),
        Peer(
            "`process_vm_writev` of 32 such iovecs",
            lambda s: LIST_LENGTH / timed.bare_copy(s, "process_vm_writev", 8, 20_000, LIST_LENGTH),
        ),
        Target("≥", 0.8),
    ),
    *map(bandwidth_row, ("send", "write", "read")),
    *map(refused_bandwidth_row, ("send", "write", "read")),
    Row(
        "pingpong-events",
        "`ibv_rc_pingpong -e`, 4 KiB, round trip",
        MICROSECONDS,
        lambda s: stock.pingpong_round_trip(s, 5000),
        Peer("eventfd ping-pong", lambda s: timed.bare_round_trip(s, "eventfd", 5000)),
        Target("≤", 1.3),
    ),
    Row(
        "one-core-lat",
        "`ib_send_lat`, 8 bytes, one core, one way",
        MICROSECONDS,
        lambda s: stock.perftest_latency(s, "send", 20_000),
        Peer("`sched_yield` ping-pong", lambda s: timed.bare_round_trip(s, "yield", 50_000) / 2),
        Target("≤", 4),
        Pinning.ONE_CORE,
    ),
    Row(
        "one-core-tail",
        "`ib_send_lat`, 8 bytes, one core, 99.9th percentile of the round trip",
        MICROSECONDS,
        lambda s: stock.perftest_latency(s, "send", 20_000, column="99.9%") * 2,
        Peer("scheduler tick", timed.scheduler_tick),
        # A wait for the next tick can be much shorter than a whole one.
        Target("≤", 0.25),
        Pinning.ONE_CORE,
    ),
    Row(
        "packet-write-bw",
        "`ib_write_bw`, 64 KiB, packet path",
        GIGABYTES_A_SECOND,
        lambda s: stock.perftest_rate(s, "write", 64 * KIB, 10_000, path="packet") * 64 * KIB,
        Peer("qperf `tcp_bw`", lambda s: stock.tcp_bandwidth(s, 64 * KIB)),
        Target("≥", 2),
    ),
    Row(
        "packet-send-lat",
        "`ib_send_lat`, 8 bytes, packet path, one way",
        MICROSECONDS,
        lambda s: stock.perftest_latency(s, "send", 10_000, path="packet"),
        Peer(sweeps.TCP, lambda s: sweeps.program_times(s, [], "tcp-lat", [8], 200)[8]),
        Target("≤", 0.5),
        also_shown=Peer("bare relay", lambda s: timed.cheapest_relay(s, 2000) / 2),
    ),
    *sweeps.ROWS,
    wire_bandwidth_row("wire-write-bw", "on loopback", wire.loopback),
    wire_bandwidth_row("wire-write-bw-veth", "across a veth pair with an MTU of 1500", wire.veth),
    Row(
        "wire-send-lat",
        "`ib_send_lat`, 8 bytes, between two fabrics on loopback, one way",
        MICROSECONDS,
        lambda s: wire.send_latency(s, wire.loopback, 5000),
        Peer("qperf `tcp_lat`", lambda s: wire.tcp_latency(s, wire.loopback)),
        # TCP wakes one process with one packet. A send wakes two HCA processes, and its ACK is a
        # second packet: twice the work, and half as much again for the transport.
        Target("≤", 3),
        Pinning.TWO_HOSTS,
    ),
    Row(
        "idle-qps",
        "8-byte send, one way, with 10,000 idle QPs on each end's CQs",
        MICROSECONDS,
        lambda s: timed.round_trip_among_qps(s, CROWD, 200_000) / 2,
        Peer("with none", lambda s: timed.round_trip_among_qps(s, 0, 200_000) / 2),
        Target("≤", 1.2),
    ),
    cq_events_row("cq-events", CROWD),
    # This one tells the channel's own cost from that of cache misses on 10,000 QPs and CQs.
    cq_events_row("cq-events-warm", 10),
    Row(
        "cm-connections",
        "1,000 rdma_cm connections at once, set up and ended",
        MILLISECONDS,
        lambda s: timed.cm_connections(s, 1000, 1),
        Peer("100 of them", lambda s: timed.cm_connections(s, 100, 10)),
        Target("≤", 12),
    ),
    *(
        threads_row(traffic, receives, waiting, size)
        # Only the first SRQ has a receive for every message in flight.
        for traffic, receives in (("echo", 256), ("echo", 16), ("stream", 16))
        for waiting in ("events", "polling")
        for size in (8, 4 * KIB)
    ),
    *mpi.ROWS,
    Row(
        "last-context",
        "Opening one of the last 100 of a process's 1,600 contexts",
        MICROSECONDS,
        lambda s: timed.last_context(s, 1600, 100),
        Peer("of its first 100", lambda s: timed.last_context(s, 100, 100)),
        Target("≤", 1.2),
        Pinning.FREE,
    ),
    *features.ROWS,
    *growth.ROWS,
    Row(
        "start",
        "`verbsim run -- ibv_devices`, start to exit",
        MILLISECONDS,
        lambda s: stock.emulated_listing_time(s, 30),
        Peer("`ibv_devices` alone", lambda s: stock.bare_listing_time(s, 30)),
        Target("≤", 10),
        Pinning.FREE,
    ),
    Row(
        "explore-trial",
        "A trial of `verbsim explore -- ibv_devinfo -v`, one at a time",
        MILLISECONDS,
        lambda s: stock.trial_time(s, 3),
        Peer("`verbsim run` of the same", lambda s: stock.plain_run_time(s, 30)),
        Target("≤", 3),
        Pinning.FREE,
    ),
    Row(
        "memory-hca",
        "Resident size of an idle HCA process with two clients",
        Unit("MiB", MIB),
        memory.idle_resident_size,
        None,
        Target("<", 10),
    ),
    Row(
        "memory-wake-ups",
        "Wake-ups of an idle HCA process with two clients",
        Unit("a second", 1),
        memory.idle_wake_ups,
        None,
        Target("≤", 0),
    ),
    Row(
        "memory-qp",
        "An idle connected QP, 128 deep and used once: library, HCA and page tables",
        Unit("KiB", KIB),
        lambda s: memory.bytes_per_qp(s, 1000),
        None,
        Target("<", 16),
    ),
    Row(
        "memory-register",
        "Growth on registering 1 GiB of touched memory",
        Unit("KiB", KIB),
        lambda s: memory.registration_growth(s, 1024),
        None,
        # Room for bookkeeping, but not for a copy of even a thousandth.
        Target("<", 1024),
    ),
]
