"""How a model's rules become fast machine code. Nobody needs to read this to write a model."""
