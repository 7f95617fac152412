"""What groups of signals add to the blend, on the first 80% of the files alone.

    python -m benchmarks.ablations FILE... --without bpr --without mgm,fine_mgm

The ranker is fitted from nothing to the earlier 85% of each file's examples, once with every signal
and once without each group. It prints HR@10 an hour ahead on the rest, over the visits whose place
was retrieved, with ranks estimated from each example's sample of the candidates.
"""

import click
import numpy as np

from benchmarks.fit_weights import examples_from
from flaneur.models.features.families import CONTEXT_NAMES, DISCOVERY_SIGNALS
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.training import fitting
from flaneur.models.training.fitting import Examples

LEARNT_SHARE = 0.85


def feed_hits(ranker: Ranker, examples: Examples) -> np.ndarray:
    other_tasks = [CONTEXT_NAMES.index(name) for name in ("checking_in", "from_place")]
    is_feed = ~examples.context[:, other_tasks].any(axis=1)
    scores = fitting.scores(ranker, examples.context, examples.signals.astype(np.float32))[0]
    ranks = ((scores[:, 1:] > scores[:, :1]) * np.exp(examples.offsets[:, 1:])).sum(axis=1)
    return ranks[is_feed] < 10


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--without", multiple=True, metavar="SIGNAL,SIGNAL,...")
def main(files: tuple[str, ...], without: tuple[str, ...]) -> None:
    found = [examples_from(file)[0] for file in files]
    for names in ("", *without):
        dropped = [DISCOVERY_SIGNALS.index(name) for name in names.split(",") if name]
        learnt, held_out = [], []
        for context, signals, offsets in found:
            arrays, cut = (context, signals.copy(), offsets), int(LEARNT_SHARE * len(context))
            arrays[1][..., dropped] = 0
            learnt.append([array[:cut] for array in arrays])
            held_out.append(Examples(*(array[cut:] for array in arrays)))
        ranker = fitting.fit(Examples(*map(np.concatenate, zip(*learnt, strict=True))), None)
        hits = [feed_hits(ranker, examples) for examples in held_out]
        rates = (f"{each.mean():.3f} ± {1.96 * each.std() / len(each) ** 0.5:.3f}" for each in hits)
        click.echo(f"{f'without {names}' if names else 'every signal'}: {', '.join(rates)}")


if __name__ == "__main__":
    main()
