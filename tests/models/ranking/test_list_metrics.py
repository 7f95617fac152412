import pytest

from flaneur import Query
from tests.models.engine.support import MONDAY


def test_any_lists_coverage_is_what_a_reply_would_state(streamed):
    answerer, numbers = streamed.engine.answerer, streamed.engine.shared.places.fields.numbers
    reply = streamed.recommend(user_id="u5", timestamp=MONDAY)
    request = answerer.request(Query(timestamp=MONDAY), streamed.records["u5"], 0)
    appraised = answerer.appraise(request, [numbers[item.poi_id] for item in reply.items])
    assert appraised == pytest.approx((reply.coverage, reply.diversity), rel=1e-4)
