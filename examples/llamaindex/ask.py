"""Print the prompt that a language model would get for a question."""

import sys

from rag.retriever import get_retriever
from rag.settings import ROOT

if __name__ == "__main__":
    question = " ".join(sys.argv[1:])
    context = "\n\n".join(node.text for node in get_retriever().retrieve(question))
    template = (ROOT / "prompt.txt").read_text(encoding="utf-8")
    print(template.format(context=context, question=question))
