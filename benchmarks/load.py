"""Simulates a class of students on a hosted server, and measures waits, errors and memory.

All traffic goes over the loopback address. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import psutil
from websockets import WebSocketException

from benchmarks import servers
from benchmarks.client import Client
from logreg.common.limits import HOSTED, MB

ARRIVAL_SECONDS = 20
SECONDS_BETWEEN_MOVES = 5
MOVES = 12
# The targets for the 95th percentile of waits, as multiples of a lone visitor's median wait.
MAX_SLOWDOWN = 10
MAX_SLOWDOWN_BESIDE_HEAVY_USER = 20


@dataclass
class Round:
    """What one round measured. Uploads and waits are in seconds."""

    uploads: list[float] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    faults: int = 0
    peak_bytes: int = 0


@asynccontextmanager
async def counting_faults(result: Round) -> AsyncIterator[None]:
    """Count a connection that breaks in the block as a fault, and carry on."""
    try:
        yield
    except (OSError, WebSocketException):
        result.faults += 1


async def run_visits(visits: Iterable[Awaitable[None]], pids: Sequence[int], result: Round) -> None:
    """Run all the visits at once, and record the peak memory of any of the servers in `pids`."""
    everyone = asyncio.gather(*visits)
    processes = [psutil.Process(pid) for pid in pids]
    while not everyone.done():
        result.peak_bytes = max(
            result.peak_bytes, *(process.memory_info().rss for process in processes)
        )
        await asyncio.sleep(0.02)
    await everyone


def random_csv(owner: int, rows: int, features: int, decimals: int) -> bytes:
    """Return a CSV whose column names hold `owner`, so that a result shows whose data it used."""
    random = np.random.default_rng(owner)
    X = random.normal(size=(rows, features)).round(decimals)
    y = X @ random.normal(size=features) + random.logistic(size=rows) > 0
    return pd.DataFrame(X).add_prefix(f"owner{owner}_").assign(y=1 * y).to_csv(index=False).encode()


async def student(url: str, owner: int, delay: float, pause: float, result: Round) -> None:
    """Arrive after `delay` seconds, upload a file, and move a slider every `pause` seconds."""
    data = random_csv(owner, 1000, 4, decimals=3)
    await asyncio.sleep(delay)
    async with counting_faults(result), Client(url) as client:
        result.uploads.append((await client.upload(data))[0])
        for move in range(MOVES):
            await asyncio.sleep(pause)
            change = {"l2": 0.5 * move} if move % 2 else {"learning_rate": 0.05 * (move + 1)}
            wait, scene = await client.move_sliders(**change)
            result.waits.append(wait)
            owners = set(re.findall(r"owner(\d+)_", str(scene["readouts"])))
            result.faults += owners != {str(owner)}
        result.faults += len(client.errors)


async def heavy_user(url: str, data: bytes, result: Round) -> None:
    """Upload `data`, and keep the server busy with learning rates too small to converge."""
    async with counting_faults(result), Client(url) as client:
        await client.upload(data)
        for move in range(3):
            await client.move_sliders(learning_rate=1e-6 * (move + 1), iterations=1_000_000)
            await asyncio.sleep((ARRIVAL_SECONDS + MOVES * SECONDS_BETWEEN_MOVES) / 3)
        result.faults += len(client.errors)


async def class_round(
    url: str, pids: Sequence[int], owners: range, largest: bytes | None = None
) -> Round:
    """Run one student for each owner, and also a heavy user if a `largest` file is given."""
    result = Round()
    random = np.random.default_rng(owners.start)
    visits = [
        student(url, owner, random.uniform(0, ARRIVAL_SECONDS), SECONDS_BETWEEN_MOVES, result)
        for owner in owners
    ]
    if largest:
        visits.append(heavy_user(url, largest, result))
    await run_visits(visits, pids, result)
    return result


async def measure(url: str, pids: Sequence[int], visitors: int, rounds: int) -> bool:
    """Run the rounds and one more with a heavy user. Print them, and return whether all pass."""
    lone = Round()
    met = []
    await student(url, owner=0, delay=0, pause=2, result=lone)
    lone_wait = float(np.median(lone.waits))
    print(f"A lone visitor's median wait: {1000 * lone_wait:.0f} ms.\n")
    print("| Round | Median wait | 95th percentile | Against a lone visitor | Target | ", end="")
    print("Slowest upload | Faults | Peak memory |\n|" + " --- |" * 8)
    largest = random_csv(0, HOSTED.rows, HOSTED.cells // HOSTED.rows - 1, decimals=1)
    for number in range(1, rounds + 2):
        is_heavy = number > rounds
        owners = range(number * visitors, (number + 1) * visitors)
        result = await class_round(url, pids, owners, largest if is_heavy else None)
        median, slow = np.percentile(result.waits, [50, 95])
        target = MAX_SLOWDOWN_BESIDE_HEAVY_USER if is_heavy else MAX_SLOWDOWN
        met.append(slow <= target * lone_wait and not result.faults)
        print(
            f"| {'With the largest file' if is_heavy else number} | {1000 * median:.0f} ms "
            f"| {1000 * slow:.0f} ms | {slow / lone_wait:.1f}× "
            f"| ≤ {target}×, {'met' if met[-1] else 'missed'} "
            f"| {max(result.uploads):.1f} s | {result.faults} | {result.peak_bytes / MB:.0f} MB |",
            flush=True,
        )
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--replicas", type=int, choices=(1, 2), default=1, help="2 needs nginx")
    options = parser.parse_args()
    with ExitStack() as stack:
        replicas = [
            stack.enter_context(servers.serve(servers.HOSTED)) for _ in range(options.replicas)
        ]
        front = stack.enter_context(servers.proxy(*replicas)) if len(replicas) > 1 else replicas[0]
        pids = [replica.pid for replica in replicas]
        return int(not asyncio.run(measure(front.url, pids, options.visitors, options.rounds)))


if __name__ == "__main__":
    sys.exit(main())
