<template>
  <div class="ml-player">
    <button class="ml-play" @click="playing = !playing">{{ playing ? "Pause" : "Play" }}</button>
    <button @click="step">Step</button>
    <button @click="seek(0)">Reset</button>
    <label class="ml-timeline">
      <span>Cycle <b class="ml-cycle">{{ timeline.cycle || 0 }}</b></span>
      <input type="range" name="cycle" min="0" :max="timeline.last || 0"
             :value="sought === null ? timeline.cycle || 0 : sought"
             @input="seek(+$event.target.value)">
    </label>
    <label>
      <span>Speed</span>
      <select name="speed" v-model.number="speed">
        <option v-for="each in [1, 2, 5, 10, 15, 30, 60, 240]" :value="each">{{ each }}/s</option>
      </select>
    </label>
  </div>
</template>

<script>
const PATIENCE = 3000;  // ms, after which a request counts as lost

// One request is under way at a time, so no backlog can build up, and a closed tab asks for nothing.
module.exports = {
  data: () => ({playing: true, speed: 15, sought: null}),
  mounted() {
    this.asked = this.timeline.answered;
    this.askedAt = this.owed = 0;
    this.wanted = null;
    this.lastTick = performance.now();
    this.timer = requestAnimationFrame(this.tick);
  },
  destroyed() {
    cancelAnimationFrame(this.timer);
  },
  watch: {
    timeline(now, before) {
      if (now.cycle !== before.cycle) this.owed -= Math.min(now.hold, 2 * this.speed);
      if (this.wanted === null && now.answered === this.asked) this.sought = null;
      if (this.askedAt < this.lastTick) this.askIfDue(this.lastTick);  // it is late already
    },
  },
  methods: {
    step() {
      this.seek((this.sought === null ? this.timeline.cycle : this.sought) + 1);
    },
    seek(cycle) {
      this.playing = false;
      this.wanted = this.sought = cycle;
    },
    tick(now) {
      this.timer = requestAnimationFrame(this.tick);
      const seconds = (now - this.lastTick) / 1000, most = Math.max(2, this.speed / 4);
      this.owed = this.playing ? Math.min(this.owed + seconds * this.speed, most) : 0.9;
      this.lastTick = now;
      this.askIfDue(now);
    },
    askIfDue(now) {
      const waiting = this.timeline.answered !== this.asked && now - this.askedAt < PATIENCE;
      if (waiting || this.timeline.last === null) return;
      if (this.wanted !== null) {
        this.ask({do: "seek", cycle: this.wanted}, now);
        this.wanted = null;
      } else if (this.playing && this.owed >= 1) {
        this.ask({do: "advance", cycles: Math.floor(this.owed)}, now);
        this.owed %= 1;
      }
    },
    ask(command, now) {
      this.askedAt = now;
      this.tell({...command, number: ++this.asked});
    },
  },
};
</script>
