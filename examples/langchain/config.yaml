index:
  folder: chroma_db
  chunk_size: 800
  chunk_overlap: 100
search:
  k: 5
