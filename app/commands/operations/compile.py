"""`flaneur compile`."""

import click


@click.command("compile")
def command() -> None:
    """Compile the numba kernels into the cache, so that workers start in seconds.

    Run it once on each machine after installing or upgrading. NUMBA_CACHE_DIR moves the cache.
    """
    from flaneur.commands.trial.stack import await_kernels
    from flaneur.local.kernels import Compilation

    with Compilation() as compilation:
        await_kernels(compilation)
