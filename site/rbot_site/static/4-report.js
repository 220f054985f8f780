// A report shows one view at a time, chosen by the address: #labels, #queries&sort=change, #q=ID.

// Each step in the browser's history remembers the list's filters and how far the page was scrolled,
// so both outlast the tabs, a reload and the back button.

const tabName = (tab) => tab.hash.slice(1).split("&")[0];
const remember = (values) => history.replaceState({ ...history.state, ...values }, "");

class ReportViews {
  constructor() {
    this.tabs = [...document.querySelectorAll(".tabs a")];
    this.query = document.getElementById("query");
    this.list = new QueryList(document.getElementById("queries"), (address, replace) => {
      history[replace ? "replaceState" : "pushState"]({ top: scrollY }, "", address);
      this.route();
    });
    this.visit = 0;
    history.scrollRestoration = "manual";
    // A scroll may end after the address has changed and before its view is shown.
    const keepPlace = () => root.ariaBusy || this.hash !== location.hash || remember({ top: scrollY });
    for (const name of ["scrollend", "click", "beforeunload"]) addEventListener(name, keepPlace, true);
    addEventListener("hashchange", () => this.route());
    addEventListener("keydown", (event) => this.shortcut(event));
    document.querySelector(".skip").addEventListener("click", (event) => {
      event.preventDefault();
      document.getElementById("content").focus();
    });
  }

  async route() {
    const visit = ++this.visit;
    this.hash = location.hash;
    const state = new URLSearchParams(location.hash.slice(1));
    const named = this.tabs.map(tabName).find((name) => state.has(name));
    const name = state.has("q") ? "query" : (named ?? "summary");
    const left = this.shown;
    const { top = 0, list = String(this.list.state) } = history.state ?? {};
    this.list.adopt(name === "queries" ? state : new URLSearchParams(list));
    remember({ list: String(this.list.state), top });
    this.tabs.find((tab) => tabName(tab) === "queries").href = this.list.address();
    this.show(name);
    root.ariaBusy = "true";
    try {
      if (name === "queries") await this.showList(visit);
      if (name === "query") await this.showQuery(state.get("q"), visit);
    } catch {
      const message = "This could not be loaded. The site may have been updated: reload the page.";
      if (visit !== this.visit) return;
      if (name === "query") this.showMessage(message);
      else this.list.clear(message);
    }
    // By the next frame the browser has made its own jump to the fragment.
    await new Promise(requestAnimationFrame);
    if (visit !== this.visit) return;
    scrollTo(0, top);
    if (name === "queries" && left === "query") this.list.focus(this.opened);
    root.ariaBusy = null;
  }

  show(name) {
    this.shown = name;
    for (const view of document.querySelectorAll(".view")) {
      view.classList.toggle("current", view.id === name);
    }
    const current = name === "query" ? "queries" : name;
    for (const tab of this.tabs) tab.ariaCurrent = tabName(tab) === current ? "page" : null;
  }

  async showList(visit) {
    if (!this.list.rows) this.list.clear("Loading…");
    await this.list.load();
    if (visit === this.visit) this.list.draw();
  }

  async showQuery(id, visit) {
    this.opened = id;
    await this.list.load();
    const row = this.list.rows.find((each) => each.id === id);
    const view = element("div");
    if (row) await fill(view, row.view);
    if (visit !== this.visit) return;
    if (row) this.query.lastElementChild.replaceWith(view);
    else this.showMessage(`This report has no question “${id}”.`);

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
  }

  step(name) {
    return this.query.querySelector(`[data-step=${name}]`);
  }

  showMessage(sentence) {
    for (const name of ["previous", "next"]) this.step(name).removeAttribute("href");
    this.query.querySelector(".steps span").textContent = "";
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
