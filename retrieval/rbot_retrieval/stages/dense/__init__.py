"""Dense retrieval: embedders, vector search and rerankers."""
