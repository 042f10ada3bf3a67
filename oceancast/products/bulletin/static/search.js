// Find sites by name or by state. Of a long list the page holds only the worst, and loads the rest when asked.
"use strict";

(() => {
  const BATCH = 100;
  const box = document.getElementById("search");
  const input = box.querySelector("input");
  const report = box.querySelector("[role=status]");
  const list = document.getElementById("sites");
  const rest = document.getElementById("rest");
  const more = Object.assign(element("button", "", "Show more"), { type: "button", hidden: true });
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const entry = ([name, state, line]) => ({ name: fold(name), state, line });
  const listed = [...list.children].map((line) =>
    entry([line.querySelector("a").textContent, line.classList[1], line.outerHTML]),
  );
  let loading, wanted;

  function everySite() {
    if (!box.dataset.all) return listed;
    return (loading ??= unpack(box.dataset.all)
      .then((content) => content.json())
      .then((sites) => sites.map(entry)));
  }

  async function search(most = BATCH) {
    let sites;
    try {
      sites = await everySite();
    } catch {
      loading = undefined;
      report.textContent = "The list of sites did not load. Check your connection, and try again.";
      return;
    }
    const words = fold(input.value).split(/\s+/).filter(Boolean);
    const found = sites.filter(
      ({ name, state }) =>
        (!wanted || state === wanted) && words.every((word) => name.includes(word)),
    );
    list.innerHTML = found
      .slice(0, most)
      .map(({ line }) => line)
      .join(""); // as the templates escaped them
    const count =
      found.length === 1
        ? "1 site matches."
        : `${found.length.toLocaleString("en").replace(/^0/, "No")} sites match.`;
    report.textContent = words.length || wanted ? count : "";
    more.hidden = found.length <= most;
    rest?.remove();
    if (document.documentElement.dataset.expires) keepTime();
  }

  const filters = [...document.querySelectorAll(".counts .state")].map((count) => {
    const filter = Object.assign(element("button"), {
      type: "button",
      value: count.classList[1],
      ariaPressed: false,
    });
    count.replaceWith(filter);
    filter.append(count);
    filter.addEventListener("click", () => {
      wanted = wanted === filter.value ? undefined : filter.value;
      for (const one of filters) one.ariaPressed = one.value === wanted;
      search();
    });
    return filter;
  });

  list.after(more);
  more.addEventListener("click", () => search(list.children.length + BATCH));
  input.addEventListener("input", () => search());
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && list.children.length === 1) list.querySelector("a").click();
  });
  addEventListener("pageshow", () => input.value && search());
})();
