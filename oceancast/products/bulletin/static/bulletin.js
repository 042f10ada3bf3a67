// What every page shares: its expiry, and helpers for the other scripts.
"use strict";

const DAY = 86400000;

/** Make an element. Its children are nodes or text, never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Load a file that packing.py wrote. A page opened from a folder may load scripts, but not fetch. */
async function unpack(url) {
  const script = Object.assign(document.createElement("script"), { src: url });
  await new Promise((onload, onerror) =>
    document.head.append(Object.assign(script, { onload, onerror })),
  );
  script.remove();
  const letters = atob(script.packed);
  const bytes = new Uint8Array(letters.length).map((_, n) => letters.charCodeAt(n));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/** Keep a live page true while it stays open: its age, today's row, and whether it has expired. */
function keepTime() {
  const now = new Date();
  for (const age of document.querySelectorAll("[data-since]")) {
    const days = Math.floor((now - Date.parse(age.dataset.since)) / DAY);
    age.textContent = days < 1 ? "under a day" : `${days} day${days > 1 ? "s" : ""}`;
  }
  const today = new Date(now - now.getTimezoneOffset() * 60000).toISOString().slice(0, 10);
  for (const row of document.querySelectorAll("[data-day]")) {
    row.classList.toggle("today", row.dataset.day === today);
  }
  if (now < Date.parse(document.documentElement.dataset.expires)) return;
  document.getElementById("expired").hidden = false;
  for (const state of document.querySelectorAll("main:not(.guide) .state.quiet")) {
    state.classList.replace("quiet", "unknown");
    state.textContent = state.dataset.count ? `${state.dataset.count} not known` : "Not known";
  }
}

if (document.documentElement.dataset.expires) {
  keepTime();
  setInterval(keepTime, 20000);
  document.addEventListener("visibilitychange", keepTime);
}
