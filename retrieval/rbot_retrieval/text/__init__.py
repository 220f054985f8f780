"""Plain text: normal forms, terms, and finding a quote."""
