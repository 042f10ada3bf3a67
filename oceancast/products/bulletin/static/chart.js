// Draw a chart that charts.py describes, and read it out by touch, mouse or arrow keys.
"use strict";

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const WEEKDAYS = "Sun Mon Tue Wed Thu Fri Sat".split(" ");

/** Write numbers and times as quantity.py does. */
function notation({ issued, step, tenths }) {
  const time = (lead) => {
    const when = new Date(issued);
    if (step === "day") when.setUTCDate(when.getUTCDate() + lead);
    else when.setUTCMonth(when.getUTCMonth() + lead);
    return when;
  };
  const short = (lead) => {
    const when = time(lead);
    const month = MONTHS[when.getUTCMonth()];
    return step === "day" ? `${when.getUTCDate()} ${month}` : `${month} ${when.getUTCFullYear()}`;
  };
  return {
    time,
    short,
    long: (lead) =>
      step === "day" ? `${WEEKDAYS[time(lead).getUTCDay()]} ${short(lead)}` : short(lead),
    ahead: (lead) => `${lead} ${step}${lead > 1 ? "s" : ""} ahead`,
    chance: (n) => `${n < 5 ? "<5" : n > 95 ? ">95" : n}%`,
    number: (value) =>
      (tenths ? value.toFixed(1) : Math.abs(value) < 10 ? value.toPrecision(2) : value.toFixed(0))
        .replace(/^-(?=0\.0$)/, "")
        .replace("-", "−"),
  };
}

/** Draw into `box`, and return a function that moves the readout to a step. */
function drawChart(box, chart) {
  const write = notation(chart);
  const past = chart.observed.length;
  const steps = Array.from(
    { length: past + (chart.expected?.length ?? 0) },
    (_, n) => n - past + 1,
  );
  const lines = linesOf(chart, steps);
  const whole = [steps[0], steps.at(-1)];
  const near =
    chart.step === "day" && past && chart.expected
      ? [Math.max(-14, whole[0]), Math.min(chart.coming + 14, whole[1])]
      : whole;
  let span = box.clientWidth < 560 ? near : whole;
  let current = chart.expected ? chart.coming + 1 : 0;

  const readout = element("div", "readout");
  const frame = element("div", "plot");
  const legend = element("p", "legend");
  const zoom = Object.assign(element("button"), { type: "button", hidden: near === whole });
  box.replaceChildren(element("div", "top", readout, zoom), frame, legend);
  Object.assign(frame, { tabIndex: 0, role: "slider", ariaLabel: box.dataset.label });
  Object.assign(frame, { ariaValueMin: whole[0], ariaValueMax: whole[1] });

  function read(step) {
    const at = step - steps[0];
    const amount = (value) => `${write.number(value)} ${chart.units}`;
    const value = step > 0 ? chart.expected[step - 1] : chart.observed[at];
    const [low, high] = [chart.low?.[step - 1], chart.high?.[step - 1]];
    const hasNoSkill = chart.unskilled.includes(step);
    const what = step > 0 ? write.ahead(step) : (chart.observedLabel ?? "Observed").toLowerCase();
    const chances =
      step > 0
        ? (chart.chances ?? []).map(([name, daily]) => `${name}: ${write.chance(daily[step - 1])}`)
        : [];
    const range =
      (low ?? null) === null ? "" : ` likely ${write.number(low)} to ${write.number(high)}`;
    readout.replaceChildren(
      element("p", "", element("b", "", write.long(step)), `, ${what} `),
      element(
        "p",
        "",
        element("strong", "", value === null ? "Not seen" : amount(value)),
        `${range} `,
      ),
      element(
        "p",
        chart.chances?.length > 2 ? "chances many" : "chances",
        ...(hasNoSkill
          ? [element("b", "", "No better than normal")]
          : chances.flatMap((text) => [element("span", "", text), " "])),
      ),
    );
    readout.lastChild.hidden = !chart.expected;
    const key = (kind, text) => element("span", `key ${kind}`, text);
    legend.replaceChildren(
      ...lines
        .filter((line) => line.label)
        .reverse()
        .map(({ kind, label, values, quoted }) =>
          key(kind, quoted && values[at] !== null ? `${label} ${write.number(values[at])}` : label),
        ),
      ...(chart.expected && chart.unskilled.length
        ? [key("hatched", "No better than normal")]
        : []),
    );
    Object.assign(frame, { ariaValueNow: step, ariaValueText: readout.textContent.trim() });
  }

  const size = () => ({ width: frame.clientWidth, height: frame.clientHeight });
  const plot = plotLines(frame, chart, { steps, lines, write, span: () => span, drawn: mark });

  function mark({ over, valToPos }) {
    const cursor =
      over.querySelector(".cursor") ?? over.appendChild(element("div", "cursor", element("i")));
    const value = current > 0 ? chart.expected[current - 1] : chart.observed[current - steps[0]];
    cursor.style.left = `${valToPos(current, "x")}px`;
    cursor.firstChild.hidden = value === null;
    if (value !== null) cursor.firstChild.style.top = `${valToPos(value, "y")}px`;
  }

  function show(range) {
    span = range;
    zoom.textContent = span === whole ? "Zoom in" : "Zoom out";
    plot.setScale("x", { min: span[0], max: span[1] });
  }

  function move(step) {
    current = Math.min(Math.max(step, whole[0]), whole[1]);
    if (current < span[0] || current > span[1]) show(whole);
    read(current);
    if (plot.status) mark(plot);
  }

  function follow(event) {
    const step = Math.round(
      plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x"),
    );
    move(Math.min(Math.max(step, span[0]), span[1]));
  }

  frame.addEventListener("pointerdown", follow);
  frame.addEventListener("pointermove", follow);
  frame.addEventListener("keydown", (event) => {
    const jump = { ArrowLeft: -1, ArrowRight: 1, PageDown: -7, PageUp: 7, Home: -999, End: 999 }[
      event.key
    ];
    if (jump === undefined) return;
    event.preventDefault();
    move(current + jump);
  });
  zoom.addEventListener("click", () => {
    show(span === whole ? near : whole);
    move(Math.min(Math.max(current, span[0]), span[1]));
  });
  const theme = matchMedia("(prefers-color-scheme: dark)");
  const repaint = () => plot.redraw(false);
  const resizing = new ResizeObserver(() => frame.clientWidth && plot.setSize(size()));
  theme.addEventListener("change", repaint);
  resizing.observe(frame);
  box.discard?.();
  box.discard = () => {
    theme.removeEventListener("change", repaint);
    resizing.disconnect();
    plot.destroy();
  };
  show(span);
  move(current);
  return move;
}

for (const source of document.querySelectorAll(".chart > script")) {
  drawChart(source.parentElement, JSON.parse(source.textContent));
}
