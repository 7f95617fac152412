"""What the Python clients' calls cost, against a deployment that is running and has data.

    python -m benchmarks.client USER

It adds check-ins, so point it at a scratch namespace with the FLANEUR_* variables.
"""

import asyncio
import statistics
import time
from collections.abc import Callable

import click

from flaneur import AsyncClient, Client

CALLS = 1000
CONCURRENT = 100


def report(name: str, call: Callable[[int], object]) -> None:
    """Times calls made one after another, after as many again to warm the broker."""
    seconds = []
    for number in range(2 * CALLS):
        began = time.perf_counter()
        call(number)
        seconds.append(time.perf_counter() - began)
    cuts = statistics.quantiles(seconds[CALLS:], n=100)
    click.echo(f"{name:<28} p50 {cuts[49] * 1000:5.1f} ms   p99 {cuts[98] * 1000:5.1f} ms")


async def queries_a_second(user: str) -> float:
    async with AsyncClient() as client:

        async def ask() -> None:
            for _ in range(CALLS // 10):
                await client.recommend(user_id=user)

        await client.recommend(user_id=user)
        began = time.perf_counter()
        await asyncio.gather(*(ask() for _ in range(CONCURRENT)))
        return CONCURRENT * (CALLS // 10) / (time.perf_counter() - began)


@click.command(help=__doc__)
@click.argument("user")
def main(user: str) -> None:
    with Client() as client:
        place, run = client.recommend(user_id=user).items[0].poi_id, time.time_ns()

        def visit_and_ask(number: int) -> None:
            client.check_in(user_id=f"{run}-{number}", poi_id=place)
            client.recommend(user_id=f"{run}-{number}")

        report("recommend", lambda _: client.recommend(user_id=user))
        report("check_in", lambda number: client.check_in(user_id=f"{run}+{number}", poi_id=place))
        report("check_in, then recommend", visit_and_ask)
    rate = asyncio.run(queries_a_second(user))
    click.echo(f"AsyncClient, {CONCURRENT} at once: {rate:,.0f} queries/s")


if __name__ == "__main__":
    main()
