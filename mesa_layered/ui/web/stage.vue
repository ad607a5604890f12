<template>
  <div class="ml-stage" :class="{'ml-stacked': stacked}">
    <figure v-for="(pane, index) in panes" :key="index" :style="{maxHeight: tallest}">
      <figcaption :title="pane[0]">{{ pane[0] }}</figcaption>
      <canvas role="img" :aria-label="pane[0]" @wheel.prevent="wheel"
              @pointerdown="press" @pointermove="drag" @pointerup="release(index, $event)"></canvas>
    </figure>
    <div v-if="panes.length" class="ml-zoom">
      <button aria-label="Zoom in" @click="zoomAt(camera, 1.5)">+</button>
      <button aria-label="Zoom out" @click="zoomAt(camera, 1 / 1.5)">−</button>
      <button @click="fit">Fit</button>
    </div>
  </div>
</template>

<script>
const MOST_ZOOM = 60;

// It paints the marks of marks.py, and knows nothing of any world. The panes share one camera.
module.exports = {
  data: () => ({stacked: false, tallest: "none"}),
  computed: {
    panes() { return JSON.parse(this.picture); },
  },
  mounted() {
    this.ground = document.createElement("canvas");  // the scene, painted once for each view of it
    this.sizes = new ResizeObserver(this.redraw);
    this.sizes.observe(this.$el);
    this.readScene();
  },
  destroyed() {
    this.sizes.disconnect();
    this.box = null;
  },
  watch: {
    scene() { this.readScene(); },
    focus(now, before) { if (`${now}` !== `${before}`) this.aim(); },
    panes(now, before) { now.length === before.length ? this.redraw() : this.aim(); },
  },
  methods: {
    readScene() {
      if (!this.scene) return;
      const {box, shapes, marks} = JSON.parse(this.scene), moved = `${box}` !== `${this.box}`;
      Object.assign(this, {box, marks, shapes: shapes.map(path => new Path2D(path)), groundView: null});
      moved ? this.aim() : this.redraw();
    },
    async aim() {
      if (!this.box) return;
      this.fit();
      await this.$nextTick();
      await this.$nextTick();  // the panes now have their places
      const canvas = this.$el.querySelector("canvas"), [x, y, scale] = this.focus || [];
      const zoom = canvas && canvas.clientWidth && scale / this.scaleIn(canvas.clientWidth, canvas.clientHeight);
      if (zoom > 1.25) this.look(x, y, Math.min(zoom, MOST_ZOOM));
    },
    fit() {
      const [x, y, width, height] = this.box;
      this.camera = {x: x + width / 2, y: y + height / 2, zoom: 1};
      this.redraw();
    },
    scaleIn(width, height) {
      return 0.98 * Math.min(width / this.box[2], height / this.box[3]);
    },
    scaleOf(canvas) {
      return this.camera.zoom * this.scaleIn(canvas.clientWidth, canvas.clientHeight);
    },
    placeOf({target, offsetX, offsetY}) {
      const scale = this.scaleOf(target);
      return {
        x: this.camera.x + (offsetX - target.clientWidth / 2) / scale,
        y: this.camera.y + (offsetY - target.clientHeight / 2) / scale,
      };
    },
    look(x, y, zoom) {
      const [left, top, width, height] = this.box;
      const canvas = this.$el.querySelector("canvas");
      const scale = zoom * this.scaleIn(canvas.clientWidth, canvas.clientHeight);
      const within = (value, least, span, pixels) => {
        const margin = Math.min(span / 2, 0.4 * pixels / scale);  // little beyond the edge is seen
        return Math.max(least + margin, Math.min(value, least + span - margin));
      };
      this.camera = {x: within(x, left, width, canvas.clientWidth), y: within(y, top, height, canvas.clientHeight), zoom};
      this.redraw();
    },
    zoomAt(place, factor) {
      const {x, y, zoom} = this.camera, next = Math.max(1, Math.min(zoom * factor, MOST_ZOOM));
      if (next === 1) return this.fit();
      this.look(place.x + (x - place.x) * zoom / next, place.y + (y - place.y) * zoom / next, next);
    },
    wheel(event) {
      this.zoomAt(this.placeOf(event), Math.exp(-event.deltaY / 500));
    },
    press(event) {
      event.target.setPointerCapture(event.pointerId);
      this.grip = {place: this.placeOf(event), x: event.offsetX, y: event.offsetY, moved: false};
    },
    drag(event) {
      const {grip, camera} = this;
      if (!grip || !event.buttons) return;
      grip.moved = grip.moved || Math.hypot(event.offsetX - grip.x, event.offsetY - grip.y) > 5;
      const now = this.placeOf(event);
      if (grip.moved) this.look(camera.x + grip.place.x - now.x, camera.y + grip.place.y - now.y, camera.zoom);
    },
    release(pane, event) {
      const {x, y} = this.placeOf(event);
      if (this.grip && !this.grip.moved) this.tell({do: "click", pane, x, y: -y});
      this.grip = null;
    },
    redraw() {
      if (!this.box) return;
      const {clientWidth: width, clientHeight: height} = this.$el;
      this.stacked = this.scaleIn(width, height / 2 - 25) > this.scaleIn(width / 2, height - 25);
      // Side by side, a title stays with its picture.
      const beside = this.panes.length > 1 && !this.stacked && this.camera.zoom === 1;
      this.tallest = beside ? `calc(${width / 2 * this.box[3] / this.box[2]}px + 1.5em)` : "none";
      this.$nextTick(() => this.$el.querySelectorAll("canvas").forEach(this.paintPane));
    },
    paintPane(canvas, index) {
      const density = devicePixelRatio, scale = this.scaleOf(canvas), {x, y} = this.camera;
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(side => Math.round(side * density));
      if (!width || !height || !this.panes[index]) return;
      const view = [scale * density, 0, 0, scale * density, width / 2 - x * scale * density, height / 2 - y * scale * density];
      if (index === 0 && `${view}` !== this.groundView) {
        this.groundView = `${view}`;
        this.paint(Object.assign(this.ground, {width, height}).getContext("2d"), this.marks, view, scale);
      }
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
      const pen = canvas.getContext("2d");
      pen.resetTransform();
      pen.clearRect(0, 0, width, height);
      pen.drawImage(this.ground, 0, 0);
      this.paint(pen, this.panes[index][1], view, scale);
    },
    paint(pen, marks, view, scale) {
      Object.assign(pen, {lineJoin: "round", textAlign: "center", textBaseline: "middle"});
      for (const mark of marks) {
        if (mark.texts && mark.height * scale < 8) continue;
        const unit = mark.texts ? 1 / scale : mark.at ? Math.max(mark.radius, mark.pixels / scale) : 1;
        const paths = mark.shapes ? mark.shapes.map(index => this.shapes[index]) : [new Path2D(mark.path)];
        const pixel = 1 / (scale * unit);
        Object.assign(pen, {fillStyle: mark.fill || "#FFFFFF", strokeStyle: mark.stroke, lineWidth: mark.width * pixel});
        pen.setLineDash(mark.dashed ? [5 * pixel, 3 * pixel] : []);
        if (mark.texts) pen.font = `bold ${mark.height * scale}px sans-serif`;
        (mark.at || [[0, 0]]).forEach(([x, y], index) => {
          pen.setTransform(...view);
          pen.transform(unit, 0, 0, unit, x, y);
          if (mark.texts) return pen.fillText(mark.texts[index], 0, 1);
          for (const path of paths.filter(Boolean)) {
            if (mark.fill) pen.fill(path);
            if (mark.stroke) pen.stroke(path);
          }
        });
      }
    },
  },
};
</script>
