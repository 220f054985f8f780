"""Work that needs a language model. None of it starts unless the config has a `[model]` table."""
