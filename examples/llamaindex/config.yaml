index:
  folder: storage
  chunk_size: 256 # tokens
  chunk_overlap: 20
search:
  top_k: 5
