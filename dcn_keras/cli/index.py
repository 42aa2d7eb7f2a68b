"""`dcn index`, which does not import TensorFlow."""

import json

from absl.flags import FlagValues

from dcn_keras.documents.indexing import update_index


def index_documents(flags: FlagValues) -> None:
    """Create or update a passage index for `dcn ask --index`."""
    print(json.dumps(update_index(flags.documents, flags.output_dir)._asdict()))
