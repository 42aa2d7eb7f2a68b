"""The gain on held-out articles from `fit` with its defaults on a few hundred examples.

python benchmarks/fine_tuning.py --data=policyqa-dev.json
"""

import json
import random
import time

from absl import app, flags

from dcn_keras import QuestionAnswerer
from dcn_keras.data import load_records

DATA = flags.DEFINE_string("data", None, "Labelled questions with titles.", required=True)
EXAMPLES = flags.DEFINE_integer("examples", 400, "Questions to train on.")
TESTS = flags.DEFINE_integer("tests", 1000, "Questions to score.")


def main(_: list[str]) -> None:
    """Prints the metrics before and after fine-tuning."""
    records = load_records(DATA.value, labelled=True)
    random.Random(0).shuffle(records)
    training_articles = set(sorted({record.article for record in records})[::2])
    train_records = [r for r in records if r.article in training_articles][: EXAMPLES.value]
    test_records = [r for r in records if r.article not in training_articles][: TESTS.value]

    qa = QuestionAnswerer.from_preset("dcn_mini_en", precision="auto")
    before = qa.evaluate(test_records)
    start_time = time.perf_counter()
    qa.fit(train_records, verbose=0)
    seconds = round(time.perf_counter() - start_time)
    print(
        json.dumps({"before": before, "after": qa.evaluate(test_records), "fit_seconds": seconds})
    )


if __name__ == "__main__":
    app.run(main)
