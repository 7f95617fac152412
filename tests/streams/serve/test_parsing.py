import json

import pytest

from flaneur.models.events.intake import Refusal
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Failure
from flaneur.models.messages.sizes import MAX_QUERY_BYTES
from flaneur.streams.serve.parsing import read_query


def test_a_bad_query_is_answered_if_it_says_whom_to_answer():
    assert read_query(b'{"request_id": 5, "k": 3}') == Query(request_id="5", k=3)
    padded = json.dumps({"request_id": "r", "city": "x" * MAX_QUERY_BYTES}).encode()
    for value, words in ((b'{"request_id": "r", "radius": 1}', "radius"), (padded, "limit")):
        failure = read_query(value)
        assert isinstance(failure, Failure)
        assert (failure.request_id, failure.error.code) == ("r", "invalid_query")
        assert words in failure.error.message


@pytest.mark.parametrize("value", [None, b"{", b"{}", b'{"k": 0}', b'{"request_id": []}'])
def test_a_query_with_no_readable_request_id_is_refused(value):
    assert isinstance(read_query(value), Refusal)
