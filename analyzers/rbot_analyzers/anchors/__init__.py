"""Where each label stands in a corpus, and how it got there."""
