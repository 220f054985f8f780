// All that rbot needs: say that it is ready, then answer each line with a line.
import { createInterface } from "node:readline";
import { search } from "./search.mjs";

console.log(JSON.stringify({ protocol: 1 }));
for await (const line of createInterface({ input: process.stdin })) {
  const { id, query, k } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ id, result: search(query, k) }));
  } catch (error) {
    console.log(JSON.stringify({ id, error: String(error) }));
  }
}
