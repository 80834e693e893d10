"""Writes invented inputs for collmark-report's tests and its benchmark.

invent_results.py curve FILE [COLUMN=VALUE]... SIZE:TIME_US[:STATUS]...   appends a run
invent_results.py history FILE ROWS     many runs of several cases, with their ranks file
invent_results.py cluster FILE HOSTS    all pairs, with host 7 slow, and a ranks file
"""
import csv
import os
import random
import sys

RESULT = dict.fromkeys(
    """schema run_id timestamp collective backend backend_version device ranks hosts group type op root
    size_bytes count placement timing call layout algorithm variant seed iters batch time_us algbw_GBps
    busbw_GBps min_us p50_us p99_us max_us ci95_pct slowest_rank slowest_host checked_ops wrong status gpu
    link note overlap_pct share_pct exposed_us""".split(), "")
RESULT.update(
    schema=1, run_id="first", timestamp="2026-01-02T03:04:05Z", collective="all_reduce", backend="mpi",
    backend_version="1.0", device="host", ranks=4, hosts=1, group=0, type="float", op="sum", root=-1,
    placement="out", timing="pipelined", call="blocking", layout="flat", variant="default", seed=1,
    iters=20, batch=20, checked_ops=21, wrong=0, status="ok", link="shm")


def writer_for(path, header, mode="w"):
    file = open(path, mode, newline="", encoding="utf-8", errors="surrogateescape")
    writer = csv.writer(file, lineterminator="\r\n")
    if not file.tell():
        writer.writerow(header)
    return file, writer


def curve(path, *words):
    file, writer = writer_for(path, RESULT, "a")
    common = RESULT | dict(word.split("=", 1) for word in words if "=" in word)
    for size, time, *status in (word.split(":") for word in words if "=" not in word):
        row = common | dict(size_bytes=size, time_us=time, status=status[0] if status else common["status"])
        writer.writerow(row.values())
    file.close()


def write_ranks(path, runs, hosts, gpus):
    header = """schema run_id rank host local_rank cpus numa cpu_model gpu gpu_bus_id nic nic_gbit
        host_first_rank nvlinks pcie_width pcie_max_width host_gpus host_nics collmark_version settings"""
    file, writer = writer_for(os.path.splitext(path)[0] + ".ranks.csv", header.split())
    for run, first_host in runs:
        for rank in range(hosts * gpus):
            host, local = first_host + rank // gpus, rank % gpus
            writer.writerow([
                1, run, rank, f"node{host}", local, f"{8 * local}-{8 * local + 7}", local // 4, "Invented CPU",
                "Invented GPU", f"0000:{16 + local:x}:00.0", f"mlx5_{local // 2}", 400, rank - local, 18,
                8 if (host, local) == (7, 1) else 16, 16, gpus, gpus // 2, "0.1.0", "NCCL_DEBUG=WARN"])
    file.close()


def history(path, rows):
    """A run is 50 rows. Each case has the figures of 256 different runs in turn, to save time."""
    random.seed(1)
    cases = [(name, kind, hosts) for name in ("all_reduce", "all_gather", "reduce_scatter", "alltoall")
             for kind in ("float", "bfloat16") for hosts in (1, 4)]
    texts = {}
    runs = [f"20260102T030405Z-{run:08x}" for run in range(int(rows) // 50)]
    with open(path, "w", encoding="utf-8") as file:
        file.write(",".join(RESULT) + "\n")
        for number, run in enumerate(runs):
            key = number % (len(cases) * 256)
            if key not in texts:
                name, kind, hosts = cases[key % len(cases)]
                lines = []
                for size, placement in ((256 << power, half) for power in range(25) for half in ("out", "in")):
                    time = (20 + size / 2e5) * random.lognormvariate(0, 0.05)
                    row = RESULT | dict(
                        run_id="@", collective=name, backend="nccl", backend_version="2.27.7", device="cuda",
                        ranks=8 * hosts, hosts=hosts, type=kind, size_bytes=size, count=size // 4,
                        placement=placement, seed=random.getrandbits(24), time_us=f"{time:.6g}",
                        algbw_GBps=f"{size / time / 1e3:.6g}", busbw_GBps=f"{size / time / 1e3 * 1.75:.6g}",
                        slowest_rank=random.randrange(8), slowest_host=f"node{random.randrange(512)}",
                        gpu="Invented GPU", link="network")
                    lines.append(",".join(map(str, row.values())) + "\n")
                texts[key] = "".join(lines)
            file.write(texts[key].replace("@", run))
    write_ranks(path, [(run, number % 512) for number, run in enumerate(runs)], 1, 8)


def cluster(path, hosts):
    random.seed(1)
    hosts = int(hosts)
    header = """schema run_id test backend device stage round concurrent from_host to_host from_rank to_rank
        rail ranks size_bytes iters time_us busbw_GBps checked_ops wrong status"""
    file, writer = writer_for(path, header.split())
    for sender in range(hosts):
        for receiver in range(hosts):
            rate = random.uniform(44, 50) * (0.5 if 7 in (sender, receiver) else 1)
            if sender != receiver:
                writer.writerow([
                    1, "survey", "send", "nccl", "cuda", "survey", (receiver - sender) % hosts, hosts,
                    f"node{sender}", f"node{receiver}", 8 * sender, 8 * receiver, 0, 2, 1 << 26, 5,
                    f"{(1 << 26) / rate / 1e3:.6g}", f"{rate:.6g}", 5, 0, "ok"])
    file.close()
    write_ranks(path, [("survey", 0)], hosts, 8)


{"curve": curve, "history": history, "cluster": cluster}[sys.argv[1]](*sys.argv[2:])
