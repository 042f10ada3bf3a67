// Find sites by name. The page holds only the worst of a long list; the rest load when first sought.
"use strict";

(() => {
  const MOST_SHOWN = 100;
  const box = document.getElementById("search");
  const input = box.querySelector("input");
  const report = box.querySelector("[role=status]");
  const list = document.getElementById("sites");
  const more = document.getElementById("more");
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const listed = [...list.children].map((line) => [fold(line.querySelector("a").textContent), line.outerHTML]);
  let loading;

  function everySite() {
    if (!box.dataset.all) return listed;
    loading ??= unpack(box.dataset.all)
      .then((content) => content.json())
      .then((sites) => sites.map(([name, line]) => [fold(name), line]));
    return loading;
  }

  async function search() {
    let sites;
    try {
      sites = input.value ? await everySite() : listed;
    } catch {
      loading = undefined;
      report.textContent = "The list of sites did not load. Check your connection, and type again.";
      return;
    }
    const words = fold(input.value).split(/\s+/).filter(Boolean);
    const found = words.length ? sites.filter(([name]) => words.every((word) => name.includes(word))) : listed;
    const shown = words.length ? found.slice(0, MOST_SHOWN) : found;
    list.innerHTML = shown.map(([, line]) => line).join(""); // as the templates escaped them
    const cut = shown.length < found.length ? ` These are the ${shown.length} worst.` : "";
    const count = found.length === 1 ? "1 site matches." : `${found.length || "No"} sites match.`;
    report.textContent = words.length ? count + cut : "";
    if (more) more.hidden = words.length > 0;
    if (document.documentElement.dataset.expires) keepTime();
  }

  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && list.children.length === 1) list.querySelector("a").click();
  });
  addEventListener("pageshow", () => input.value && search());
})();
