"""Where each label's text now stands."""
