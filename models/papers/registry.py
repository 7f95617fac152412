"""Every batch model, by the name that `--models` takes."""

from flaneur.models.papers.base import Model
from flaneur.models.papers.bpr import Bpr, Bprlr1, Bprlr2
from flaneur.models.papers.geomf import GeoMf
from flaneur.models.papers.mgm import Mgm
from flaneur.models.papers.pfm import Fmfmgm, Pfm
from flaneur.models.papers.pmf import Pmf, Pmfsr
from flaneur.models.papers.popular import Popular
from flaneur.models.papers.rank_geofm import RankGeoFm
from flaneur.models.papers.ust import Ust

_ALL = (Popular, Mgm, Pmf, Pmfsr, Pfm, Fmfmgm, GeoMf, RankGeoFm, Bpr, Bprlr1, Bprlr2, Ust)

MODELS: dict[str, Model] = {model.title.lower(): model() for model in _ALL}
"""With their default settings."""
