"""What is measured: documents, labels, file formats, chunkers, stages and the lock."""
