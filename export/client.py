"""Sends a question to TF Serving or `dcn serve`. Requires only the standard library."""

import argparse
import json
import sys
import urllib.error
import urllib.request


def request_answer(question: str, context: str, url: str = "http://localhost:8501") -> dict:
    """Returns `answer`, `start`, `end`, `score` and `no_answer_score`, or raises ValueError."""
    body = json.dumps({"instances": [{"question": question, "context": context}]}).encode()
    predict_url = f"{url.rstrip('/')}/v1/models/dcn:predict"
    try:
        with urllib.request.urlopen(predict_url, body, timeout=120) as response:
            [prediction] = json.load(response)["predictions"]
    except urllib.error.HTTPError as error:
        raise ValueError(f"HTTP {error.code}: {error.read().decode()}") from None
    if (status := prediction.pop("status")) != "ok":
        raise ValueError(status)
    return prediction


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("context")
    parser.add_argument("--url", default="http://localhost:8501")
    try:
        print(json.dumps(request_answer(**vars(parser.parse_args()))))
    except (OSError, ValueError) as error:
        sys.exit(f"client.py: {error}")
