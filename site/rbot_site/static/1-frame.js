"use strict";
// What every page has: the theme, copy buttons, and links that depend on the address.

const root = document.documentElement;
root.classList.add("script");

function stored(key, value) {
  try {
    return value ? localStorage.setItem(key, value) : localStorage.getItem(key);
  } catch {
    return null; // Storage may be forbidden; the choice then lasts for one page.
  }
}

root.dataset.theme = stored("rbot-theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  stored("rbot-theme", root.dataset.theme);
}

function pointToRun() {
  const run = new URLSearchParams(location.search).get("run") ?? "";
  if (!/^\d{1,20}$/.test(run)) return;
  for (const link of document.querySelectorAll("a[data-summary]")) link.href += `/runs/${run}`;
  const notice = document.getElementById("newer");
  if (notice) notice.hidden = BigInt(run) <= BigInt(notice.dataset.run);
}

// The page for a missing address stands at any depth. The top is the folder that has the badge.
function pointHome(link, folder = location.pathname.replace(/(?<=\/)(p\/[^/]+\/.*|[^/]*)$/, "")) {
  link.href = `${location.protocol}//${location.host}${folder}index.html`;
  if (folder === "/") return;
  const badge = new Image();
  badge.onerror = () => pointHome(link, folder.replace(/[^/]*\/$/, ""));
  badge.src = new URL("badge.svg", link.href);
}

async function copy(button) {
  const text = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(text); // A page on plain http has no clipboard.
    button.textContent = "Selected";
  }
}

addEventListener("click", ({ target }) => target.matches(".copyable > button") && copy(target));

addEventListener("DOMContentLoaded", () => {
  document.querySelector(".theme").addEventListener("click", switchTheme);
  pointToRun();
  const home = document.getElementById("home");
  if (home) pointHome(home);
  for (const place of document.querySelectorAll("span[data-top]")) {
    place.textContent = new URL(root.dataset.top || ".", location.href);
  }
});
