// From a point in the detector to a pixel, and the gestures that change that.
// The display draws on a plain canvas, as batch nodes, remote desktops and locked-down browsers have no WebGL.

/** Turns about the vertical and the horizontal, and how near the eye is; 0 is infinitely far. */
const VIEWS = {
  "3D": { yaw: 0.9, pitch: 0.2, nearness: 0.3 },
  End: { yaw: 0, pitch: 0, nearness: 0 },
  Side: { yaw: Math.PI / 2, pitch: 0, nearness: 0 },
};

class Camera {
  constructor(canvas) {
    this.canvas = canvas;
  }

  /** Takes a view that holds all of `points`. */
  frame(view, points) {
    const bounds = boundsOf(points);
    const centre = bounds.map(([low, high]) => 0.5 * (low + high));
    const radius = Math.hypot(...bounds.map(([low, high]) => 0.5 * (high - low))) || 1;
    Object.assign(this, VIEWS[view], { centre, radius, zoom: 1, shift: [0, 0] });
    const seen = boundsOf(points.map(this.lens())).slice(0, 2);
    this.reach = seen.map(([low, high]) => Math.max(-low, high, 1e-3 * radius));
  }

  /** Turns a direction: to the right, up, and towards the eye. */
  turner() {
    const [a, b, c, d] = [Math.cos(this.yaw), Math.sin(this.yaw), Math.cos(this.pitch), Math.sin(this.pitch)];
    return (x, y, z) => [x * a + z * b, y * c - (z * a - x * b) * d, y * d + (z * a - x * b) * c];
  }

  /** A function from a point to its image, in cm. */
  lens() {
    const [turn, [x, y, z], strength] = [this.turner(), this.centre, this.nearness / this.radius];
    return (point) => {
      const image = turn(point[0] - x, point[1] - y, point[2] - z);
      const distance = Math.max(0.1, 1 - strength * image[2]);
      image[0] /= distance;
      image[1] /= distance;
      return image;
    };
  }

  /** In pixels for each cm. */
  get scale() {
    const { clientWidth, clientHeight } = this.canvas;
    return 0.46 * this.zoom * Math.min(clientWidth / this.reach[0], clientHeight / this.reach[1]);
  }

  /** A function from a point to its pixel in the canvas. */
  projection() {
    const [lens, scale] = [this.lens(), this.scale];
    const [x, y] = [0.5 * this.canvas.clientWidth + this.shift[0], 0.5 * this.canvas.clientHeight + this.shift[1]];
    return (point) => {
      const image = lens(point);
      return [x + scale * image[0], y - scale * image[1]];
    };
  }

  /** What lies `offset` pixels from the middle stays there. */
  magnify(factor, offset = [0, 0]) {
    const zoom = Math.max(0.2, Math.min(500, this.zoom * factor));
    this.shift = this.shift.map((shift, at) => offset[at] + ((shift - offset[at]) * zoom) / this.zoom);
    this.zoom = zoom;
  }

  /** `onMove` is called at each step of a gesture, and `onClick` with a pixel. */
  listen(onMove, onClick) {
    const canvas = this.canvas;
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      const offset = [event.offsetX - 0.5 * canvas.clientWidth, event.offsetY - 0.5 * canvas.clientHeight];
      this.magnify(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)), offset);
      onMove();
    };
    canvas.onpointerdown = (down) => {
      let last = down;
      canvas.setPointerCapture(down.pointerId);
      canvas.onpointermove = (now) => {
        const [dx, dy] = [now.clientX - last.clientX, now.clientY - last.clientY];
        if (last === down && Math.hypot(dx, dy) < 4) return;
        last = now;
        if (down.shiftKey || down.button) this.shift = [this.shift[0] + dx, this.shift[1] + dy];
        else [this.yaw, this.pitch] = [this.yaw + 0.006 * dx, Math.max(-1.57, Math.min(1.57, this.pitch + 0.006 * dy))];
        onMove();
      };
      canvas.onlostpointercapture = () => (canvas.onpointermove = null);
      canvas.onclick = ({ offsetX, offsetY }) => last === down && onClick([offsetX, offsetY]);
    };
  }
}
