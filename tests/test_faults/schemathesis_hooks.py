"""Makes half of the generated votes fit together, or nearly all would stop at the first check."""

import json
import zlib

import schemathesis


@schemathesis.hook
def map_body(context, body):
    is_vote = isinstance(body, dict) and "model_a" in body
    if not is_vote or zlib.crc32(json.dumps(body, default=str).encode()) % 2:
        return body
    unfit = "strength", "reasons", "llm_judge", "consent", "attributes"
    vote = {name: value for name, value in body.items() if name not in unfit}
    vote |= {"model_b": "ant", "winner": "tie", "response_b": vote.get("response_a")}
    return vote | {"id": zlib.crc32(repr(vote).encode()), "prompt": vote["response_b"]}
