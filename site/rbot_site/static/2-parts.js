// Parts are gzipped JSON, in the page itself or in a script beside it (see parts.py).

const loadedParts = new Map();
const awaitedParts = new Map();

function rbotPart(name, packed) {
  awaitedParts.get(name)(packed);
}

function packedPart(name) {
  const embedded = document.getElementById(`part-${name}`);
  if (embedded) return Promise.resolve(embedded.textContent);
  return new Promise((resolve, reject) => {
    awaitedParts.set(name, resolve);
    const script = document.createElement("script");
    script.src = `${root.dataset.top}data/${name}.js`;
    script.onerror = () => {
      loadedParts.delete(name);
      reject(new Error(`Part ${name} did not load.`));
    };
    document.head.append(script);
  });
}

function unpacked(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function part(name) {
  if (!loadedParts.has(name)) loadedParts.set(name, packedPart(name).then(unpacked));
  return loadedParts.get(name);
}

// Fills an element, and those inside it, with HTML that was escaped when the site was built.
async function fill(element, reference) {
  const [name, index] = reference.split(":");
  element.innerHTML = (await part(name))[index];
  for (const link of element.querySelectorAll("a[data-path]")) {
    link.href = root.dataset.top + link.dataset.path;
  }
  const inner = [...element.querySelectorAll("[data-part]")];
  await Promise.all(inner.map((each) => fill(each, each.dataset.part)));
}
