import pytest

from flaneur.models.ranking.list_metrics import list_metrics
from tests.models.engine.support import MONDAY


def test_any_lists_coverage_is_what_a_reply_would_state(streamed):
    reply, pipeline = (
        streamed.recommend(user_id="u5", timestamp=MONDAY),
        streamed.engine.answerer.pipeline,
    )
    places = streamed.engine.shared.places.fields.find([item.poi_id for item in reply.items])
    found = list_metrics(pipeline, pipeline.request, places)
    assert found == pytest.approx((reply.coverage, reply.diversity), rel=1e-4)
