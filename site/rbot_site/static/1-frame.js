"use strict";
// What every page has: the theme, and the link to the job summary of the run in the address.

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

addEventListener("DOMContentLoaded", () => {
  document.querySelector(".theme").addEventListener("click", switchTheme);
  pointToRun();
  for (const place of document.querySelectorAll("span[data-top]")) {
    place.textContent = new URL(root.dataset.top || ".", location.href);
  }
});
