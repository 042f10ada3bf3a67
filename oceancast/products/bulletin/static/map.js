// The map that map_view.py describes. The address keeps its layer, lead and point, to be shared.
"use strict";

(() => {
  const MOST_NAMED = 12; // sites. With more, a name shows when its dot is touched.
  const byId = (id) => document.getElementById(id);
  const { box, reach, land, sites, products } = JSON.parse(byId("chart").textContent);
  const corners = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);
  const squeeze = Math.cos((corners(box).getCenter().lat * Math.PI) / 180);
  byId("viewer").hidden = false;
  byId("viewer").classList.toggle("bare", !products.length);
  byId("map").style.aspectRatio = Math.max(((box[2] - box[0]) * squeeze) / (box[3] - box[1]), 0.85);

  // Degrees of longitude are shortened for the region's latitude, so cells stay rectangles.
  const crs = { ...L.CRS.Simple, transformation: new L.Transformation(squeeze, 0, -1, 0) };
  const map = L.map("map", {
    crs,
    zoomSnap: 0,
    attributionControl: false,
    maxBounds: corners(reach),
    maxBoundsViscosity: 1,
  });
  map.fitBounds(corners(box));
  map.setMinZoom(map.getZoom() - 0.3).setMaxZoom(Math.max(map.getZoom() + 3, 10));
  map.createPane("field").style.zIndex = 300;
  map.createPane("land").style.zIndex = 350;

  unpack(land)
    .then((content) => content.json())
    .then((rings) => {
      const points = rings.map((ring) => ring.map(([lon, lat]) => [lat, lon]));
      L.polygon(points, {
        pane: "land",
        className: "land",
        interactive: false,
        smoothFactor: 0.4,
      }).addTo(map);
      byId("map").classList.toggle("invented", !rings.length && products.length > 0);
    });

  for (const [name, page, state, words, [lat, lon], cell] of sites.toReversed()) {
    const isFew = sites.length <= MOST_NAMED;
    const dot = L.circleMarker([lat, lon], {
      radius: isFew ? 8 : sites.length > 200 ? 3.5 : 6,
      className: `dot ${state}`,
      bubblingMouseEvents: false,
    }).addTo(map);
    const link = () => Object.assign(element("a", "", name), { href: page });
    dot.bindPopup(() => element("p", "", link(), " ", element("span", `state ${state}`, words)), {
      closeButton: false,
    });
    dot.on("click", () => products.length && cell && choose({ at: L.latLng(cell) }));
    const direction = lon > (box[0] + box[2]) / 2 ? "left" : "right";
    if (isFew)
      dot.bindTooltip(element("span", "", name), {
        permanent: true,
        interactive: true,
        direction,
        className: "name",
      });
  }
  if (!products.length) return;

  const shown = new Map();
  for (const product of products) {
    Object.assign(product, {
      fields: new Fields(product),
      write: notation(product),
      lead: product.coming + 1,
    });
    const layers = product.grid.layers.filter((layer) => layer.scale);
    const group = Object.assign(element("optgroup"), { label: product.title });
    for (const layer of layers) {
      const needsTitle = product !== products[0] && layer.name !== product.name;
      group.append(
        new Option(
          needsTitle ? `${product.title}: ${layer.title.toLowerCase()}` : layer.title,
          layer.name,
        ),
      );
      shown.set(layer.name, { product, layer });
    }
    byId("layer").append(group);
  }

  const canvas = element("canvas");
  const overlay = L.svgOverlay(canvas, corners(box), { pane: "field" }).addTo(map);
  const outline = L.rectangle(corners(box), { className: "chosen", interactive: false });
  const [summary, chartBox] = byId("point").children;
  const view = { name: products[0].name, at: null };
  let charted,
    moveChart,
    playing,
    turn = 0;

  function choose({ lead, ...changes }) {
    Object.assign(view, changes);
    const { product, layer } = shown.get(view.name);
    if (lead) product.lead = Math.min(Math.max(lead, 1), product.horizon);
    const at = view.at ? `&at=${view.at.lat.toFixed(3)},${view.at.lng.toFixed(3)}` : "";
    if (!playing) history.replaceState(null, "", `#layer=${layer.name}&lead=${product.lead}${at}`);
    const own = ++turn;
    draw(product, layer, () => own === turn).catch(() => {
      byId("stamp").textContent =
        "This map did not load. Check your connection, or reload the page.";
      canvas.hidden = true;
    });
  }

  async function draw(product, layer, isCurrent) {
    const { fields, write, lead } = product;
    const when = `${write.long(lead)}, ${write.ahead(lead)}`;
    const hasNoSkill = product.unskilled.includes(lead);
    byId("layer").value = layer.name;
    Object.assign(byId("lead"), { max: product.horizon, value: lead, ariaValueText: when });
    byId("stamp").replaceChildren(`${when}…`);
    const [value, sea] = await Promise.all(
      [layer, fields.layers[0]].map((one) => fields.load(one)),
    );
    if (!isCurrent()) return;
    fields.paint(canvas, (cell) => value(lead, cell), layer.scale);
    canvas.hidden = false;
    overlay.setBounds(L.latLngBounds(fields.bounds));
    byId("map").classList.toggle("unskilled", hasNoSkill);
    byId("stamp").replaceChildren(
      when,
      ...(hasNoSkill ? [element("b", "", "No better than normal")] : []),
    );
    drawLegend(layer);
    for (const part of document.querySelectorAll("[data-product]"))
      part.hidden = part.dataset.product !== product.name;
    if (!view.at) return;

    const found = fields.cellAt(view.at, (cell) => sea(1, cell) !== null);
    if (charted !== `${product.name} ${found?.cell}`) {
      charted = undefined;
      chartBox.hidden = true;
      const [heading, text] = found
        ? ["This point", "Loading its forecast…"]
        : ["No forecast there", "That is land, or outside the region."];
      summary.replaceChildren(element("h2", "", heading), element("p", "", text));
    }
    if (!found) return outline.remove();
    outline.setBounds(found.bounds).addTo(map);
    byId("stamp").append(element("strong", "", quote(write, layer, value(lead, found.cell))));
    const all = await Promise.all(
      fields.layers.map(async (one) => [one.name, await fields.load(one)]),
    );
    if (isCurrent()) readPoint(product, found, Object.fromEntries(all));
  }

  function quote(write, { name, units, log }, value) {
    if (value === null) return "not known";
    if (units === "%") return write.chance(value);
    return `${name.endsWith("_anomaly") && !log && value > 0.05 ? "+" : ""}${write.number(value)} ${units}`;
  }

  function drawLegend({ scale: { breaks, colours, is_bounded }, units }) {
    const every = breaks.join("").length > 28 ? 2 : 1;
    const classes = colours.map((colour, n) => {
      const label = n < breaks.length && n % every === 0 ? String(breaks[n]).replace("-", "−") : "";
      const part = element("span", "", element("i"), element("small", "", label));
      part.firstChild.style.background = colour;
      return part;
    });
    byId("legend").replaceChildren(
      element("div", is_bounded ? "" : "open", ...classes),
      element("small", "", units),
    );
  }

  function readPoint(product, found, values) {
    const { name, write, lead } = product;
    const series = (field) =>
      values[field] &&
      Array.from({ length: product.horizon }, (_, n) => values[field](n + 1, found.cell));
    const lon = found.lon > 180 ? found.lon - 360 : found.lon;
    const place = `${Math.abs(found.lat).toFixed(2)}°${found.lat < 0 ? "S" : "N"} ${Math.abs(lon).toFixed(2)}°${lon < 0 ? "W" : "E"}`;
    const facts = product.grid.layers
      .filter((one) => one.scale && one.name !== name)
      .flatMap((one) => [
        element("dt", "", one.title),
        element("dd", "", quote(write, one, values[one.name](lead, found.cell))),
      ]);
    summary.replaceChildren(
      element("h2", "", `${place}, ${write.short(lead)}`),
      element("dl", "facts", ...facts),
    );
    if (values.input_filled?.(1, found.cell)) {
      summary.append(
        element(
          "p",
          "notice caution",
          `Not seen here in the last ${product.step}’s data. This forecast starts from an estimate.`,
        ),
      );
    }
    chartBox.hidden = false;
    if (charted !== `${name} ${found.cell}`) {
      charted = `${name} ${found.cell}`;
      const [expected, anomaly] = [series(name), series(`${name}_anomaly`)];
      moveChart = drawChart(chartBox, {
        ...product,
        observed: [],
        expected,
        low: series(`${name}_p10`),
        high: series(`${name}_p90`),
        normal: expected.map((value, n) => (product.log ? value / anomaly[n] : value - anomaly[n])),
        threshold: series("heatwave_threshold"),
      });
    }
    moveChart(lead);
  }

  function step(by) {
    const { product } = shown.get(view.name);
    choose({ lead: playing && product.lead === product.horizon ? 1 : product.lead + by });
  }

  function follow() {
    const asked = new URLSearchParams(location.hash.slice(1));
    const [lat, lon] = (asked.get("at") ?? "").split(",").map(parseFloat);
    const turns = Math.round((corners(box).getCenter().lng - lon) / 360);
    choose({
      name: shown.has(asked.get("layer")) ? asked.get("layer") : view.name,
      lead: parseInt(asked.get("lead")),
      at: Number.isFinite(lat + lon) ? L.latLng(lat, lon + 360 * turns) : null,
    });
  }

  byId("layer").addEventListener("change", (event) => choose({ name: event.target.value }));
  byId("lead").addEventListener("input", (event) => choose({ lead: event.target.valueAsNumber }));
  byId("back").addEventListener("click", () => step(-1));
  byId("on").addEventListener("click", () => step(1));
  byId("play").addEventListener("click", ({ target }) => {
    playing = playing ? clearInterval(playing) : setInterval(step, 350, 1);
    target.textContent = playing ? "Stop" : "Play";
    summary.ariaLive = playing ? "off" : "polite";
    step(0);
  });
  map.on("click", (event) => choose({ at: event.latlng }));
  map.on(
    "keydown",
    ({ originalEvent: { key, target } }) =>
      key === "Enter" && target === byId("map") && choose({ at: map.getCenter() }),
  );
  addEventListener("hashchange", follow);
  follow();
})();
