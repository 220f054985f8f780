// A report shows one view at a time, chosen by the address: #labels, #queries&sort=change, #q=ID.

class ReportViews {
  constructor() {
    this.tabs = [...document.querySelectorAll(".tabs a")];
    this.query = document.getElementById("query");
    this.list = new QueryList(document.getElementById("queries"), (address, replace) => {
      history[replace ? "replaceState" : "pushState"](null, "", address);
      this.route();
    });
    this.visit = 0;
    addEventListener("hashchange", () => this.route());
    addEventListener("keydown", (event) => this.shortcut(event));
    document.querySelector(".skip").addEventListener("click", (event) => {
      event.preventDefault();
      document.getElementById("content").focus();
    });
    for (const tab of this.tabs) {
      // Left to the browser, the click would scroll the tabs out of sight.
      tab.addEventListener("click", (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        history.pushState(null, "", tab.hash);
        this.route();
      });
    }
    for (const turner of this.list.turners) turner.addEventListener("click", () => scrollTo(0, 0));
  }

  async route() {
    const visit = ++this.visit;
    const state = new URLSearchParams(location.hash.slice(1));
    const named = this.tabs.map((tab) => tab.hash.slice(1)).find((name) => state.has(name));
    const name = state.has("q") ? "query" : (named ?? "summary");
    const left = this.shown;
    this.show(name);
    root.ariaBusy = "true";
    try {
      if (name === "queries") await this.showList(state, visit, left);
      if (name === "query") await this.showQuery(state.get("q"), visit);
    } catch {
      const message = "This could not be loaded. The site may have been updated: reload the page.";
      if (name === "query") this.showMessage(message);
      else this.list.status.textContent = message;
    }
    if (visit === this.visit) root.ariaBusy = null;
  }

  show(name) {
    this.shown = name;
    for (const view of document.querySelectorAll(".view")) {
      view.classList.toggle("current", view.id === name);
    }
    const current = name === "query" ? "#queries" : `#${name}`;
    for (const tab of this.tabs) tab.ariaCurrent = tab.hash === current ? "page" : null;
  }

  async showList(state, visit, left) {
    this.list.adopt(state);
    await this.list.load();
    if (visit !== this.visit) return;
    this.list.draw();
    if (left === "query") {
      const links = [...this.list.table.querySelectorAll("a")];
      links.find((link) => link.getAttribute("href") === queryAddress(this.opened))?.focus();
    }
  }

  async showQuery(id, visit) {
    this.opened = id;
    await this.list.load();
    const row = this.list.rows.find((each) => each.id === id);
    const view = element("div");
    if (row) await fill(view, row.view);
    if (visit !== this.visit) return;
    if (row) this.query.lastElementChild.replaceWith(view);
    else this.showMessage(`This report has no query “${id}”.`);

    const matching = this.list.matching();
    const rows = matching.includes(row) ? matching : this.list.rows;
    const at = rows.indexOf(row);
    this.step("list").href = this.list.address();
    for (const [name, near] of [["previous", rows[at - 1]], ["next", rows[at + 1]]]) {
      if (row && near) this.step(name).href = queryAddress(near.id);
      else this.step(name).removeAttribute("href");
    }
    this.query.querySelector(".steps span").textContent = row ? `${at + 1} of ${rows.length}` : "";
    this.query.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  step(name) {
    return this.query.querySelector(`[data-step=${name}]`);
  }

  showMessage(sentence) {
    this.query.lastElementChild.replaceWith(element("p", { className: "card empty" }, sentence));
  }

  shortcut(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input[type=search], select")) return;
    if (this.shown === "queries" && event.key === "/") {
      event.preventDefault();
      this.list.form.elements.search.focus();
    } else if (this.shown === "query" && ["j", "k"].includes(event.key)) {
      this.step(event.key === "j" ? "next" : "previous").click();
    }
  }
}

addEventListener("DOMContentLoaded", () => {
  if (document.querySelector(".tabs")) new ReportViews().route();
});
