// Lines, dots and signs on the display's canvas.

const NIGHT = "#0b1119";
const GREY = "#8fa3b8";

class Painter {
  /** Clears the canvas. */
  constructor(camera) {
    const canvas = camera.canvas;
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
    Object.assign(this, { camera, project: camera.projection(), pen: canvas.getContext("2d", { alpha: false }) });
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.pen, { fillStyle: NIGHT, font: `12px ${FONT}`, textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    this.pen.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  }

  trace(pixels) {
    this.pen.beginPath();
    for (const pixel of pixels) this.pen.lineTo(pixel[0], pixel[1]);
    this.pen.stroke();
  }

  lines(lines, strokeStyle, lineWidth, globalAlpha = 1) {
    Object.assign(this.pen, { strokeStyle, lineWidth, globalAlpha });
    for (const line of lines) this.trace(line.map(this.project));
  }

  dots(points, fillStyle, size, globalAlpha = 1) {
    Object.assign(this.pen, { fillStyle, globalAlpha });
    for (const [x, y] of points.map(this.project)) this.pen.fillRect(x - size / 2, y - size / 2, size, size);
  }

  /** The directions of the axes and, without perspective, a length. */
  signs() {
    const { pen, camera } = this;
    const [x, y] = [camera.canvas.clientWidth - 56, camera.canvas.clientHeight - 52];
    Object.assign(pen, { strokeStyle: GREY, fillStyle: GREY, lineWidth: 1, globalAlpha: 1 });
    ["x", "y", "z"].forEach((name, along) => {
      const [right, up] = camera.turner()(...range(3).map((axis) => +(axis === along)));
      const length = Math.hypot(right, up);
      if (length < 0.1) return;
      this.trace([[x, y], [x + 30 * right, y - 30 * up]]);
      pen.fillText(name, x + (30 + 9 / length) * right, y - (30 + 9 / length) * up);
    });
    if (camera.nearness) return;
    const decade = 10 ** Math.floor(Math.log10(130 / camera.scale));
    const length = decade * [5, 2, 1].find((factor) => factor * decade * camera.scale <= 130.01);
    const [left, right] = [x - 50 - length * camera.scale, x - 50];
    this.trace([[left, y + 22], [left, y + 26], [right, y + 26], [right, y + 22]]);
    pen.fillText(`${+length.toPrecision(1)} cm`, 0.5 * (left + right), y + 14);
  }
}
