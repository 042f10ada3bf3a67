// Load the fields that maps.py wrote, and paint them.
"use strict";

/** One product's grid. Cells are counted along each row, from the south-west. */
class Fields {
  static MISSING = -32768;
  #loaded = new Map();

  constructor({ grid, folder }) {
    Object.assign(this, grid, { folder, size: grid.lat.length * grid.lon.length });
    const edges = (axis) => [
      1.5 * axis[0] - 0.5 * axis[1],
      ...axis.slice(1).map((value, n) => (value + axis[n]) / 2),
      1.5 * axis.at(-1) - 0.5 * axis.at(-2),
    ];
    [this.latEdges, this.lonEdges] = [edges(grid.lat), edges(grid.lon)];
    this.bounds = [0, -1].map((end) => [this.latEdges.at(end), this.lonEdges.at(end)]);
  }

  /** Return a function of a lead, from 1, and a cell. It gives null where there is no value. */
  load(layer) {
    if (!this.#loaded.has(layer)) {
      this.#loaded.set(layer, this.#read(layer));
      this.#loaded.get(layer).catch(() => this.#loaded.delete(layer));
    }
    return this.#loaded.get(layer);
  }

  async #read({ name, resolution, log }) {
    const counts = new Int16Array(await (await unpack(`${this.folder}/${name}.js`)).arrayBuffer());
    for (let n = this.size; n < counts.length; n++) counts[n] += counts[n - this.size];
    return (lead, cell) => {
      const count = counts[(lead - 1) * this.size + cell] ?? Fields.MISSING;
      if (count === Fields.MISSING) return null;
      return log ? 10 ** (count * resolution) : count * resolution;
    };
  }

  /** Return the cell at a point or, off the edge of the sea, the nearest beside it. */
  cellAt({ lat, lng }, isSea) {
    const [row, column] = [
      this.latEdges.findLastIndex((e) => e <= lat),
      this.lonEdges.findLastIndex((e) => e <= lng),
    ];
    const around = [-1, 0, 1].flatMap((up) =>
      [-1, 0, 1].map((right) => [row + up, column + right]),
    );
    const distance = ([r, c]) =>
      Math.hypot(this.lat[r] - lat, (this.lon[c] - lng) * Math.cos((lat * Math.PI) / 180));
    const cell = ([r, c]) => r * this.lon.length + c;
    if (!(row in this.lat && column in this.lon)) return null;
    const [nearest] = around
      .filter(([r, c]) => r in this.lat && c in this.lon && isSea(cell([r, c])))
      .sort((one, other) => distance(one) - distance(other));
    if (!nearest) return null;
    const [r, c] = nearest;
    const bounds = [0, 1].map((n) => [this.latEdges[r + n], this.lonEdges[c + n]]);
    return { cell: cell(nearest), lat: this.lat[r], lon: this.lon[c], bounds };
  }

  /** Fill a canvas with one value for each cell, in the colours of a scale. */
  paint(canvas, value, { breaks, colours }) {
    const pixels = (edges) => {
      const count = (edges.length - 1) * Math.ceil(400 / edges.length);
      const at = (n) => edges[0] + ((n + 0.5) / count) * (edges.at(-1) - edges[0]);
      return Array.from({ length: count }, (_, n) => edges.findLastIndex((edge) => edge <= at(n)));
    };
    this.rows ??= pixels(this.latEdges).reverse();
    this.columns ??= pixels(this.lonEdges);
    const rgba = colours.flatMap((hex) => [
      ...[1, 3, 5].map((n) => parseInt(hex.slice(n, n + 2), 16)),
      255,
    ]);
    const palette = new Uint32Array(Uint8Array.from(rgba).buffer);
    const cells = Uint32Array.from({ length: this.size }, (_, cell) => {
      const found = value(cell);
      return found === null ? 0 : palette[breaks.findLastIndex((edge) => edge <= found + 1e-6) + 1];
    });
    const image = new ImageData(this.columns.length, this.rows.length);
    const target = new Uint32Array(image.data.buffer);
    let n = 0;
    for (const row of this.rows)
      for (const column of this.columns) target[n++] = cells[row * this.lon.length + column];
    Object.assign(canvas, { width: image.width, height: image.height })
      .getContext("2d")
      .putImageData(image, 0, 0);
  }
}
