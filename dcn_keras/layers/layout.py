"""Layout features, which a tokenizer can store in the high bits of each token id.

An uncased vocabulary hides capitals and line breaks, which delimit the values of a form.
An id is `vocabulary_index + LAYOUT_STRIDE * (separator + CAPITALIZED * is_capitalized)`.
"""

LAYOUT_STRIDE = 2**24

# The separator before a token.
SPACE, NO_SPACE, COLUMN_GAP, LINE_BREAK = range(4)
CAPITALIZED = 4
LAYOUT_COUNT = 8
