<template>
  <!-- A refusal renders the form again, which puts back the values that hold. -->
  <div class="ml-form" :data-refusals="refusals">
    <template v-for="field in fields">
      <button v-if="field.kind === 'Button'" :key="field.name" :disabled="!field.enabled"
              @click="tell({do: field.name})">
        {{ field.label }}
      </button>
      <label v-else-if="field.kind === 'File'" :key="field.name" class="ml-button">
        {{ field.label }}<input type="file" @change="upload(field, $event.target)">
      </label>
      <label v-else-if="field.kind === 'Folder'" :key="field.name" class="ml-button ml-wide">
        {{ field.label }}<input type="file" webkitdirectory @change="upload(field, $event.target)">
      </label>
      <label v-else-if="field.kind === 'Flag'" :key="field.name" class="ml-flag">
        <input type="checkbox" :checked="field.value" @change="set(field, $event.target.checked)">
        {{ field.label }}
      </label>
      <fieldset v-else-if="field.kind === 'Choices'" :key="field.name" class="ml-wide">
        <legend>{{ field.label }}</legend>
        <label v-for="option in field.options" :key="option" class="ml-flag">
          <input type="checkbox" :checked="field.value.includes(option)" :value="option"
                 @change="tick(field, $event.target)">
          {{ option }}
        </label>
      </fieldset>
      <label v-else :key="field.name" :class="{'ml-wide': field.wide}">
        <span>{{ field.label }}</span>
        <select v-if="field.kind === 'Choice'" :name="field.name" :value="field.options.indexOf(field.value)"
                @change="set(field, field.options[$event.target.value])">
          <option v-for="(option, index) in field.options" :key="index" :value="index">{{ option === null ? field.blank : option }}</option>
        </select>
        <input v-else :type="field.kind === 'Slider' ? 'range' : 'number'" :name="field.name"
               :min="field.least" :max="field.most" :value="field.name in typing ? typing[field.name] : field.value"
               :title="`${field.least} to ${field.most}`"
               @input="input(field, $event.target.value)" @change="change(field, $event.target.value)">
      </label>
    </template>
  </div>
</template>

<script>
const PIECE = 2 ** 21;  // bytes; the server takes no message above 16 MB
const OF_A_MAP = /(^|\/)(building\.bin|node\.bin|road\.bin|gisini\.txt|blockades\.lst|map\.gml|scenario\.xml)$/i;

module.exports = {
  data: () => ({typing: {}}),
  computed: {
    fields() { return JSON.parse(this.controls); },
  },
  methods: {
    set(field, value) {
      this.tell({do: this.command, name: field.name, value});
    },
    input(field, text) {
      if (field.kind === "Slider") this.set(field, Number(text));
      else this.typing[field.name] = text;  // which no news from the server may overwrite
    },
    change(field, text) {
      delete this.typing[field.name];
      if (field.kind === "Number") this.set(field, text === "" ? text : Number(text));
    },
    tick(field, box) {
      const ticked = box.closest("fieldset").querySelectorAll("input:checked");
      this.set(field, [...ticked].map(each => each.value));
    },
    async upload(field, input) {
      const files = [...input.files].filter(file => field.kind === "File" || OF_A_MAP.test(file.name));
      input.value = "";  // so that the same file can be chosen again
      const size = files.reduce((sum, file) => sum + file.size, 0);
      this.tell({do: "upload", size});
      if (size > this.limit) return;
      for (const file of files) {
        for (let start = 0; start === 0 || start < file.size; start += PIECE) {
          const piece = await file.slice(start, start + PIECE).arrayBuffer();
          this.tell({do: "piece", path: file.webkitRelativePath || file.name}, [piece]);
        }
      }
      this.tell({do: field.name});
    },
  },
};
</script>
