// The list of queries. Its state is a URLSearchParams, kept in the address.

const FILTERS = ["outcome", "stratum", "cause"];
// An address may also name an outcome as the report's JSON does.
const BROADER = { failed: "error", lost: "worse", lower: "worse", gained: "better", higher: "better" };
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const queryAddress = (id) => `#q=${encodeURIComponent(id)}`;

function listAddress(state) {
  const given = new URLSearchParams([...state].filter(([key, value]) => value && key !== "q"));
  return ["#queries", String(given)].filter(Boolean).join("&");
}

function decimal(value, plus = "") {
  if (value === null) return "–";
  const digits = Math.abs(value).toFixed(2);
  return Number(digits) ? `${value < 0 ? "−" : plus}${digits}` : digits;
}

class QueryList {
  constructor(view, go) {
    this.table = view.querySelector("table");
    this.form = view.querySelector("form");
    this.status = view.querySelector("[role=status]");
    this.turners = view.querySelectorAll("[data-page]");
    this.headers = [...this.table.tHead.querySelectorAll("th")];
    this.state = new URLSearchParams();
    this.orders = new Map();
    [this.causes, this.outcomes] = ["cause", "outcome"].map((name) => {
      const options = [...(this.form.elements[name]?.options ?? [])];
      return new Map(options.map((option) => [option.value, option.dataset.title ?? ""]));
    });

    const change = (key, value, replace) => go(this.address({ [key]: value, page: "" }), replace);
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", ({ target }) => {
      // One search is one step back, however many keys it took.
      change(target.name, target.value, target.name === "search" && this.state.has("search"));
    });
    for (const header of this.headers) {
      const key = header.dataset.column;
      const next = { [key]: `-${key}`, [`-${key}`]: "" };
      header.querySelector("button").addEventListener("click", () => {
        change("sort", next[this.state.get("sort")] ?? key);
      });
    }
  }

  address(changes = {}) {
    const state = new URLSearchParams(this.state);
    for (const [key, value] of Object.entries(changes)) state.set(key, value);
    return listAddress(state);
  }

  async load() {
    const rows = await part(this.table.dataset.index);
    this.rows ??= rows.map((row) => {
      const [id, text, stratum, outcome, cause, ranks, head, change, kept, view] = row;
      const words = folded(`${id} ${text}`);
      return { id, text, stratum, outcome, cause, ranks, head, change, kept, view, words };
    });
  }

  sorted(sort) {
    const key = sort.replace(/^-/, "");
    if (!this.headers.some((header) => header.dataset.column === key)) return this.rows;
    if (!this.orders.has(sort)) {
      const special = {
        query: (row) => row.text || row.id,
        outcome: (row) => [...this.outcomes.keys()].indexOf(row.outcome),
        cause: (row) => this.causes.get(row.cause) || null,
        stratum: (row) => row.stratum || null,
      };
      const sign = sort === key ? 1 : -1;
      const keyed = this.rows.map((row) => [special[key] ? special[key](row) : row[key], row]);
      keyed.sort(([a], [b]) => {
        if (a === null || b === null) return (a === null) - (b === null);
        return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
      });
      this.orders.set(sort, keyed.map(([, row]) => row));
    }
    return this.orders.get(sort);
  }

  matching() {
    const words = folded(this.state.get("search") ?? "").split(/\s+/).filter(Boolean);
    const filters = FILTERS.map((key) => [key, this.state.get(key)]).filter(([, value]) => value);
    return this.sorted(this.state.get("sort") ?? "").filter(
      (row) =>
        filters.every(([key, value]) => [row[key], key === "outcome" && BROADER[row[key]]].includes(value)) &&
        words.every((word) => row.words.includes(word)),
    );
  }

  adopt(state) {
    this.state = state;
    for (const control of this.form.elements) {
      const value = state.get(control.name) ?? "";
      if (control.value !== value) control.value = value;
    }
    for (const header of this.headers) {
      const key = header.dataset.column;
      const way = new Map([[key, "ascending"], [`-${key}`, "descending"]]).get(state.get("sort"));
      header.ariaSort = way ?? null;
    }
  }

  // The rows that the page was built with are unfiltered, and must not pass for the address's.
  clear(message) {
    this.table.tBodies[0].replaceChildren();
    this.status.textContent = message;
    for (const turner of this.turners) turner.hidden = true;
  }

  focus(id) {
    const links = [...this.table.querySelectorAll("a")];
    links.find((link) => link.getAttribute("href") === queryAddress(id))?.focus();
  }

  draw() {
    const rows = this.matching();
    const size = Number(this.table.dataset.pageSize);
    const pages = Math.max(1, Math.ceil(rows.length / size));
    const page = Math.min(Math.max(parseInt(this.state.get("page"), 10) || 1, 1), pages);
    const first = (page - 1) * size;
    const shown = rows.slice(first, first + size);
    this.table.tBodies[0].replaceChildren(...shown.map((row) => this.line(row)));

    const [from, to, all] = [first + 1, first + shown.length, rows.length].map((number) =>
      number.toLocaleString("en"),
    );
    const total = `${all} ${rows.length === 1 ? "question" : "questions"}`;
    const message = pages > 1 ? `${from}–${to} of ${total}` : total;
    this.status.textContent = rows.length ? message : "No question matches.";
    for (const turner of this.turners) {
      const target = page + Number(turner.dataset.page);
      turner.hidden = target < 1 || target > pages;
      turner.href = this.address({ page: target > 1 ? target : "" });
    }
  }

  line(row) {
    const cells = {
      query: () => [
        element("a", { href: queryAddress(row.id), dir: "auto" }, row.text || row.id),
        ...(row.text ? [" ", element("small", {}, row.id)] : []),
      ],
      stratum: () => [row.stratum],
      cause: () => [this.causes.get(row.cause)],
      outcome: () => [
        element("span", { className: `chip ${row.outcome}` }, this.outcomes.get(row.outcome)),
        ...(row.ranks ? [element("small", {}, row.ranks)] : []),
      ],
      head: () => [decimal(row.head)],
      change: () => [decimal(row.change, "+")],
      kept: () => [row.kept === null ? "–" : `${Math.round(row.kept * 100)}%`],
    };
    const cell = ({ className, dataset }) =>
      element("td", { className }, ...cells[dataset.column]());
    return element("tr", {}, ...this.headers.map(cell));
  }
}
