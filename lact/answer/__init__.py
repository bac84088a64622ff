"""Language-model back ends, and the answerer that uses them."""
