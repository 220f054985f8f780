// The retriever: paragraphs, ranked by the rarity of the words that they share with the query.
import { readFileSync, readdirSync } from "node:fs";

const words = (text) => new Set(text.toLowerCase().match(/\p{L}+/gu));

const passages = readdirSync("docs")
  .sort()
  .flatMap((doc) =>
    readFileSync(`docs/${doc}`, "utf8")
      .trim()
      .split(/\r?\n\r?\n/)
      .slice(1)
      .map((text) => ({ doc, text, terms: words(text) })),
  );

const rarity = (word) => 1 / passages.filter(({ terms }) => terms.has(word)).length;

export function search(query, k) {
  return passages
    .map(({ doc, text, terms }) => {
      const shared = [...words(query)].filter((word) => terms.has(word));
      return { doc, text, score: shared.reduce((sum, word) => sum + rarity(word), 0) };
    })
    .sort((a, b) => b.score - a.score)
    .slice(0, k);
}
