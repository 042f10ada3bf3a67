// The picture of a chart, on uPlot. Its x axis counts steps from the issue time.
"use strict";

/** Return the chart's lines, each with a value or null for every step. Later ones lie on top. */
function linesOf(chart, steps) {
  const past = chart.observed.length;
  const along = (values, first = 0) => steps.map((_, n) => values?.[n - first] ?? null);
  const ahead = (values) =>
    along(values?.some((v) => v !== null) && [chart.observed.at(-1), ...values], past - 1);
  const category = (times) =>
    along(
      chart.threshold?.map(
        (v, n) => v && chart.normal?.[n] && chart.normal[n] + times * (v - chart.normal[n]),
      ),
    );
  // A category is drawn only if the water, or its likely range, reaches the one below it.
  const water = along([...chart.observed, ...(chart.high ?? [])]);
  const categories = (past && chart.step === "day" ? ["strong", "severe", "extreme"] : []).filter(
    (_, n) => category(n + 1).some((level, at) => level && water[at] > level),
  );
  return [
    { kind: "band", label: "Likely range", values: ahead(chart.high), width: 0 },
    { kind: "band", values: ahead(chart.low), width: 0 },
    {
      kind: "normal",
      label: "Normal",
      values: along(chart.normal),
      width: 1.5,
      dash: [2, 3],
      quoted: true,
    },
    ...categories.map((name, n) => ({
      kind: "threshold",
      name,
      values: category(n + 2),
      width: 0.75,
      dash: [2, 4],
      auto: false,
    })),
    {
      kind: "threshold",
      label: `${chart.step === "day" ? "Heatwave" : "Alert"} threshold`,
      values: along(chart.threshold),
      width: 1.5,
      dash: [6, 4],
      quoted: true,
    },
    { kind: "sea", label: "Sea surface nearby", values: along(chart.sea), width: 1.5, quoted: true },
    {
      kind: "observed",
      label: chart.observedLabel ?? "Observed",
      values: along(chart.observed),
      width: 2,
    },
    { kind: "forecast", label: "Forecast", values: ahead(chart.expected), width: 2.5 },
    {
      kind: "forecast",
      label: chart.earlierLabel,
      values: along(chart.earlier),
      width: 2,
      quoted: true,
    },
  ].filter((line) => line.values.some((value) => value !== null));
}

/** Plot lines in `frame`, over the steps that `span()` gives. `drawn` is called after each drawing. */
function plotLines(frame, chart, { steps, lines, write, span, drawn }) {
  const limits = chart.limits ?? [];
  const colour = (kind) => getComputedStyle(frame).getPropertyValue(`--${kind}`);
  const font = (ratio) => `${12 * ratio}px ${getComputedStyle(frame).fontFamily}`;

  /** Take in the limits that the water comes near; a far one would flatten the chart. */
  function valueRange(_, least, most) {
    if (least === null) return [1, 2];
    if (chart.log) return [least / 1.15, most * 1.15];
    const reach = Math.max(most - least, 3);
    const above = limits.filter((limit) => limit > most && limit < most + reach);
    const below = limits.filter((limit) => limit < least && limit > least - reach / 2);
    const top = above.length ? Math.min(...above) : most;
    const bottom = below.length ? Math.max(...below) : least;
    const margin = Math.max(0.08 * (top - bottom), chart.tenths ? 0.3 : 1e-6);
    return [chart.floor ?? bottom - margin, top + 1.5 * margin];
  }

  function timeTicks(plot, _, first, last) {
    const strides = chart.step === "day" ? [1, 2, 7, 14, 28] : [1, 2, 3, 6, 12];
    const room = plot.bbox.width / uPlot.pxRatio / (last - first);
    const stride =
      strides.find((n) => n * room > (chart.step === "day" ? 48 : 52)) ?? strides.at(-1);
    return steps.filter((step) => step >= first && step <= last && step % stride === 0);
  }

  function valueTicks(_plot, _axis, least, most) {
    const factors =
      most > 30 * least ? [1, 3] : most > 4 * least ? [1, 2, 5] : [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8];
    const ticks = [-5, -4, -3, -2, -1, 0, 1, 2, 3, 4].flatMap((power) =>
      factors.map((n) => Number(`${n}e${power}`)),
    );
    return ticks.filter((tick) => tick >= least && tick <= most);
  }

  function painter(plot) {
    const { ctx, bbox } = plot;
    const ratio = uPlot.pxRatio;
    const x = (step) =>
      Math.min(Math.max(plot.valToPos(step, "x", true), bbox.left), bbox.left + bbox.width);
    const y = (value) => plot.valToPos(value, "y", true);
    const isInside = (value) =>
      value !== null && value > plot.scales.y.min && value < plot.scales.y.max;
    const label = (text, left, bottom, kind, textAlign) => {
      Object.assign(ctx, {
        font: font(ratio),
        textAlign,
        textBaseline: "bottom",
        lineWidth: 3 * ratio,
        lineJoin: "round",
      });
      Object.assign(ctx, { strokeStyle: colour("card"), fillStyle: colour(kind) });
      ctx.setLineDash([]);
      ctx.strokeText(text, left, bottom);
      ctx.fillText(text, left, bottom);
    };
    return { ctx, bbox, ratio, x, y, isInside, label };
  }

  function shade(plot) {
    const { ctx, bbox, ratio, x } = painter(plot);
    if (!chart.expected) return;
    ctx.save();
    ctx.fillStyle = colour("ahead");
    ctx.fillRect(x(0), bbox.top, x(steps.at(-1)) - x(0), bbox.height);
    ctx.beginPath();
    for (const lead of chart.unskilled)
      ctx.rect(x(lead - 0.5), bbox.top, x(lead + 0.5) - x(lead - 0.5), bbox.height);
    ctx.clip();
    ctx.beginPath();
    for (let left = bbox.left - bbox.height; left < bbox.left + bbox.width; left += 8 * ratio) {
      ctx.moveTo(left, bbox.top + bbox.height);
      ctx.lineTo(left + bbox.height, bbox.top);
    }
    Object.assign(ctx, { strokeStyle: colour("hatch"), lineWidth: ratio });
    ctx.stroke();
    ctx.restore();
  }

  function annotate(plot) {
    const { ctx, bbox, ratio, x, y, isInside, label } = painter(plot);
    ctx.save();
    for (const { name, values } of lines.filter((line) => line.name)) {
      const at = (step) => values[step - steps[0]];
      const under = (step) => steps.filter((one) => one <= step && x(one) > x(step) - 50 * ratio);
      const others = (step) =>
        lines
          .filter((line) => line.width >= 2)
          .flatMap((line) => under(step).map((one) => line.values[one - steps[0]]))
          .filter(isInside);
      const isClear = (step) =>
        isInside(at(step)) &&
        y(at(step)) > bbox.top + 14 * ratio &&
        [...limits, ...others(step)].every(
          (value) => Math.abs(y(at(step)) - y(value) - 6 * ratio) > 8 * ratio,
        );
      const step = steps.findLast(
        (step) => step <= span()[1] && x(step) > bbox.left + 50 * ratio && isClear(step),
      );
      if (step !== undefined) label(name, x(step), y(at(step)), "threshold", "right");
    }
    const isCrowded = limits.some((a) => limits.some((b) => a < b && y(a) - y(b) < 15 * ratio));
    for (const [n, limit] of limits.filter(isInside).entries()) {
      ctx.fillStyle = colour("limit");
      ctx.fillRect(bbox.left, y(limit) - 0.75 * ratio, bbox.width, 1.5 * ratio);
      const text = `${chart.limitLabel ?? "Limit"} ${String(limit).replace("-", "−")}`;
      label(text, bbox.left + (4 + (isCrowded ? 60 * (n % 2) : 0)) * ratio, y(limit) - 2 * ratio, "limit", "left");
    }
    ctx.restore();
  }

  const axis = { stroke: () => colour("soft"), font: font(1), ticks: { show: false }, gap: 4 };
  const grid = { stroke: () => colour("line"), width: 1 };
  const isLone = (values, n) =>
    values[n] !== null && (values[n - 1] ?? values[n + 1] ?? null) === null;
  return new uPlot(
    {
      width: frame.clientWidth,
      height: frame.clientHeight,
      padding: [6, 22, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: span },
        y: { distr: chart.log ? 3 : 1, range: valueRange },
      },
      axes: [
        {
          ...axis,
          grid,
          size: 22,
          splits: timeTicks,
          values: (_, ticks) =>
            ticks.map((tick) => write.short(tick).replace(/ \d\d(\d\d)$/, " ’$1")),
        },
        {
          ...axis,
          grid,
          size: chart.tenths ? 32 : 40,
          space: 28,
          ...(chart.tenths && { incrs: [0.1, 0.2, 0.5, 1, 2, 5, 10] }),
          filter: (_, ticks) => ticks,
          ...(chart.log && { splits: valueTicks }),
          values: (_, ticks) => ticks.map((tick) => String(tick).replace("-", "−")),
        },
      ],
      series: [
        {},
        ...lines.map(({ kind, width, dash, auto, values }) => ({
          width,
          auto: auto ?? true,
          pxAlign: 0,
          dash: dash?.map((n) => n * uPlot.pxRatio),
          stroke: () => colour(kind),
          points: {
            show: false,
            size: 5,
            fill: () => colour(kind),
            filter: () =>
              width > 1 ? steps.map((_, n) => n).filter((n) => isLone(values, n)) : [],
          },
        })),
      ],
      bands: lines[0]?.kind === "band" ? [{ series: [1, 2], fill: () => colour("band") }] : [],
      hooks: { drawClear: [shade], draw: [annotate, drawn] },
    },
    [steps, ...lines.map((line) => line.values)],
    frame,
  );
}
