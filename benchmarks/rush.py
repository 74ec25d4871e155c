"""Simulates a whole class doing one costly thing at once on a hosted server.

The exit status is 1 if a target is missed.
"""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks import servers
from benchmarks.client import Client
from benchmarks.load import Round, counting_faults, random_csv, run_visits
from logreg.common.limits import HOSTED, MB
from logreg.common.source import Source
from logreg.session.project import DATA, Project
from logreg.session.query_link import SHARED_PARAMETER
from logreg.session.shared_link import SharedLink, write_fragment
from logreg.settings import Settings

UPLOADERS = 30
LINK_VISITORS = 100
MAX_PEAK_BYTES = 1_000 * MB


async def large_uploads(server: servers.Server) -> bool:
    """Upload many large files at once, and return whether memory stayed within its target.

    Each visitor then moves the learning rate twice. By then, most of their results have been
    evicted from the cache.
    """
    result, queued = Round(), []
    files = [random_csv(owner, HOSTED.rows, 19, decimals=1) for owner in range(UPLOADERS)]
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(UPLOADERS))

    async def visit(data: bytes) -> None:
        async with counting_faults(result), Client(server.url) as client:
            result.uploads.append((await client.upload(data))[0])
            for rate in (0.5, 1):
                await asyncio.sleep(5)
                await client.move_sliders(learning_rate=rate)
            queued.append(client.has_queued)
            result.faults += len(client.errors)

    await run_visits(map(visit, files), [server.pid], result)
    print(
        f"{UPLOADERS} uploads of {len(files[0]) / MB:.1f} MB at once: a peak of "
        f"{result.peak_bytes / MB:.0f} MB, against a target of {MAX_PEAK_BYTES // MB:,}. "
        f"{sum(queued)} saw their place in the queue, the last first chart took "
        f"{max(result.uploads):.0f} s, and there were {result.faults} faults."
    )
    return result.peak_bytes < MAX_PEAK_BYTES and not result.faults


async def one_link(server: servers.Server) -> bool:
    """Open one slow link many times at once, and return whether it was computed only once.

    The page shows how long the run took, so a run that was repeated would show a different time.
    """
    data = Source("class.csv", random_csv(0, 1000, 4, decimals=3))
    slow = Settings(learning_rate=1e-4, iterations=100_000)
    fragment = write_fragment(SharedLink(Project({DATA: data}, slow)))
    result = Round()
    distinct_results = set()
    process = psutil.Process(server.pid)
    async with Client(server.url):  # The first visit loads the libraries.
        before = sum(process.cpu_times()[:2])

    async def visit(delay: float) -> None:
        await asyncio.sleep(delay)
        async with counting_faults(result), Client(server.url, f"{SHARED_PARAMETER}=1") as client:
            wait, scene = await client.open_link(fragment)
            result.waits.append(wait)
            distinct_results.add(scene["readouts"]["scores"])
            result.faults += len(client.errors)

    await run_visits(
        (visit(index / LINK_VISITORS) for index in range(LINK_VISITORS)), [server.pid], result
    )
    print(
        f"{LINK_VISITORS} visitors open one link within a second. "
        f"Times worked out: {len(distinct_results)}. "
        f"The server worked for {sum(process.cpu_times()[:2]) - before:.1f} s, waits were "
        f"{min(result.waits):.1f} to {max(result.waits):.1f} s, the peak was "
        f"{result.peak_bytes / MB:.0f} MB, and there were {result.faults} faults."
    )
    return len(distinct_results) == 1 and not result.faults


def main() -> int:
    met = []
    for rush in (large_uploads, one_link):
        with servers.serve(servers.HOSTED) as server:
            met.append(asyncio.run(rush(server)))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
