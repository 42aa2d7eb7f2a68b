"""Answers JSON Lines files of questions with Apache Beam, and writes shards of JSON Lines.

python examples/beam_pipeline.py --data='questions-*.jsonl' --output=answers [Beam's flags]
"""

import argparse
import json

import apache_beam as beam
from apache_beam.ml.inference.base import PredictionResult, RunInference
from apache_beam.options.pipeline_options import PipelineOptions

from dcn_keras.beam import QuestionAnswererHandler


def format_result(result: PredictionResult) -> str:
    """Returns the question's id and its answer as a line of JSON."""
    return json.dumps({"id": result.example["id"], **result.inference})


def main() -> None:
    """Builds the pipeline and waits for it to finish."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--data", required=True, help="Files of {id, question, context} lines.")
    parser.add_argument("--output", required=True, help="The prefix of the output shards.")
    parser.add_argument("--model", help="A preset's name or directory. By default, the bundled.")
    arguments, beam_arguments = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(beam_arguments)) as pipeline:
        (
            pipeline
            | beam.io.ReadFromText(arguments.data)
            | beam.Map(json.loads)
            | beam.Reshuffle()  # Distributes even a single file's questions over the workers.
            | RunInference(QuestionAnswererHandler(arguments.model))
            | beam.Map(format_result)
            | beam.io.WriteToText(arguments.output, file_name_suffix=".jsonl")
        )


if __name__ == "__main__":
    main()
