"""The `flaneur` command. A subcommand's module is imported only when it is asked for."""

import errno
from importlib import import_module
from typing import Any

import click

# The summaries live here so that `flaneur --help` imports no command.
_SECTIONS = {
    "Try it": {
        "demo": "Watch recommendations change, on servers that last for the demo.",
        "up": "Run Kafka, Redis and the workers on this machine.",
        "evaluate": "Measure the models on a file of check-ins, with no server.",
    },
    "Use it": {
        "publish": "Send a file of check-ins or places, or an export.",
        "recommend": "Ask for recommendations.",
        "plan": "Plan a day out.",
        "inspect": "Show what is known about a user or a city.",
        "schemas": "Give the JSON Schemas of the messages, and the AsyncAPI document.",
    },
    "Operate it": {
        "ingest": "Run a worker that learns from check-ins and places.",
        "serve": "Run a worker that answers queries, over Kafka and HTTP.",
        "status": "Show counts, lag and the model's version.",
        "report": "Show live results: the hit rate, and each scenario and variant.",
        "config": "Show or change the namespace's model settings.",
        "scenario": "Keep named defaults for queries, with variants.",
        "retrain": "Train a new model, check it and put it live.",
        "rollback": "Go back to the previous model.",
        "forget": "Erase a user.",
        "export": "Write check-ins, places and erasures to a folder.",
        "compact": "Replace the journal with a snapshot now.",
        "compile": "Compile the kernels ahead of time.",
        "settings": "List every setting and its value.",
    },
}
_PACKAGES = {"Try it": "trial", "Use it": "usage", "Operate it": "operations"}
_LIBRARIES = {"redis": "Redis", "cimpl": "Kafka", "confluent_kafka": "Kafka", "aiokafka": "Kafka"}


def _explain(error: Exception) -> str | None:
    """One line for a failure that is not Flaneur's doing. None for a bug, which keeps its trace."""
    origin = type(error).__module__.partition(".")[0]
    if origin in _LIBRARIES:
        message = f"{_LIBRARIES[origin]}: {error}"
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = f"the disk is full: {error}"
    elif isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, OSError) and error.errno == errno.EPIPE:
        return None  # click ends quietly when the reader of a pipe has gone.
    elif isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        message = "an argument is not UTF-8 text"
    elif origin == "flaneur" or isinstance(error, OSError):
        message = str(error) or type(error).__name__
    else:
        return None
    return " ".join(message.split())


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in _SECTIONS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for title, summaries in _SECTIONS.items():
            if cmd_name in summaries:
                return import_module(f"flaneur.commands.{_PACKAGES[title]}.{cmd_name}").command
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, summaries in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", text) for name, text in summaries.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # Without a context, click prints the message alone instead of four lines.
            error.ctx = None
            raise
        except Exception as error:
            if message := _explain(error):
                raise click.ClickException(message) from error
            raise


@click.group("flaneur", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="flaneur")
def cli() -> None:
    """Flaneur, a streaming recommender for places."""


def main() -> None:
    """Run the command line."""
    cli(prog_name="flaneur")
