"""A class on a hosted server, over loopback: waits, errors and memory. Status 1 means a miss."""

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

ARRIVAL_SECONDS, SECONDS_BETWEEN_MOVES, MOVES = 20, 5, 12


@dataclass
class Round:
    uploads: list[float] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    faults: int = 0
    peak_bytes: int = 0


@asynccontextmanager
async def counted_in(result: Round) -> AsyncIterator[None]:
    """A visit that breaks off is a fault."""
    try:
        yield
    except (OSError, WebSocketException):
        result.faults += 1


async def watch(visits: Iterable[Awaitable[None]], pids: Sequence[int], result: Round) -> None:
    """Notes the peak memory of the fullest server."""
    everyone, processes = asyncio.gather(*visits), [psutil.Process(pid) for pid in pids]
    while not everyone.done():
        result.peak_bytes = max(result.peak_bytes, *(each.memory_info().rss for each in processes))
        await asyncio.sleep(0.02)
    await everyone


def table(owner: int, rows: int, features: int, decimals: int) -> bytes:
    """Its columns are named after their owner, so that a result shows whose it is."""
    random = np.random.default_rng(owner)
    X = random.normal(size=(rows, features)).round(decimals)
    y = X @ random.normal(size=features) + random.logistic(size=rows) > 0
    return pd.DataFrame(X).add_prefix(f"owner{owner}_").assign(y=1 * y).to_csv(index=False).encode()


async def student(url: str, owner: int, delay: float, pause: float, result: Round) -> None:
    data = table(owner, 1000, 4, decimals=3)
    await asyncio.sleep(delay)
    async with counted_in(result), Client(url) as client:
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
    """Fits the largest file allowed, with steps so small that it never stops being busy."""
    async with counted_in(result), Client(url) as client:
        await client.upload(data)
        for move in range(3):
            await client.move_sliders(learning_rate=1e-6 * (move + 1), iterations=1_000_000)
            await asyncio.sleep((ARRIVAL_SECONDS + MOVES * SECONDS_BETWEEN_MOVES) / 3)
        result.faults += len(client.errors)


async def class_round(
    url: str, pids: Sequence[int], owners: range, largest: bytes | None = None
) -> Round:
    result, random = Round(), np.random.default_rng(owners.start)
    visits = [
        student(url, owner, random.uniform(0, ARRIVAL_SECONDS), SECONDS_BETWEEN_MOVES, result)
        for owner in owners
    ]
    await watch([*visits, *([heavy_user(url, largest, result)] if largest else [])], pids, result)
    return result


async def measure(url: str, pids: Sequence[int], visitors: int, rounds: int) -> bool:
    """Whether every target is met."""
    lone, met = Round(), []
    await student(url, 0, 0, 2, lone)
    usual = float(np.median(lone.waits))
    print(f"A lone visitor's median wait: {1000 * usual:.0f} ms.\n")
    print("| Round | Median wait | 95th percentile | Against a lone visitor | Target | ", end="")
    print("Slowest upload | Faults | Peak memory |\n|" + " --- |" * 8)
    largest = table(0, HOSTED.rows, HOSTED.cells // HOSTED.rows - 1, decimals=1)
    for number in range(1, rounds + 2):
        is_heavy = number > rounds
        owners = range(number * visitors, (number + 1) * visitors)
        result = await class_round(url, pids, owners, largest if is_heavy else None)
        middle, slow = np.percentile(result.waits, [50, 95])
        most = 20 if is_heavy else 10
        met.append(slow <= most * usual and not result.faults)
        print(
            f"| {'With the largest file' if is_heavy else number} | {1000 * middle:.0f} ms "
            f"| {1000 * slow:.0f} ms | {slow / usual:.1f}× "
            f"| ≤ {most}×, {'met' if met[-1] else 'missed'} "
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
        own = [stack.enter_context(servers.serve(servers.HOSTED)) for _ in range(options.replicas)]
        front = stack.enter_context(servers.proxy(*own)) if own[1:] else own[0]
        pids = [each.pid for each in own]
        return int(not asyncio.run(measure(front.url, pids, options.visitors, options.rounds)))


if __name__ == "__main__":
    sys.exit(main())
