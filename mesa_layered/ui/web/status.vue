<template>
  <div class="ml-status">
    <div v-if="message" role="alert">
      <span>{{ message }}</span>
      <button @click="tell({do: 'dismiss'})">Dismiss</button>
    </div>
    <div v-if="progress" role="status">
      <span>{{ progress[0] }}</span>
      <progress v-if="progress[1] === null" key="unknown"></progress>
      <progress v-else :value="progress[1]"></progress>
    </div>
  </div>
</template>

<script>
module.exports = {
  mounted() {
    this.timer = setInterval(() => this.progress && this.tell({do: "look"}), 100);
  },
  destroyed() {
    clearInterval(this.timer);
  },
  watch: {
    "download.number"() {
      const href = URL.createObjectURL(new Blob([this.download.text]));
      Object.assign(document.createElement("a"), {href, download: this.download.name}).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    },
  },
};
</script>
