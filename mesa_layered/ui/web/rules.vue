<template>
  <details v-show="systems.length" class="ml-rules" @change="tell({do: 'draft', texts: drafts})">
    <summary>Edit the fuzzy rules</summary>
    <div class="ml-form">
      <button @click="tell({do: 'rules', texts: drafts})">Run again</button>
      <label class="ml-flag"><input type="checkbox" v-model="asText"> All rules, as text</label>
    </div>
    <template v-for="system in systems">
      <textarea v-if="asText" :key="system.layer" v-model="drafts[system.layer]" rows="9" wrap="off"
                spellcheck="false" :aria-label="`Rules of ${system.layer}`"></textarea>
      <table v-else v-for="table in tablesOf(system)" :key="`${system.layer} ${table.line}`">
        <tr><th v-for="heading in table.headings">{{ heading }}</th></tr>
        <tr v-for="row in table.rows">
          <td>{{ row.cells[0] }}</td>
          <td v-for="(heading, column) in table.headings" v-if="column">
            <select :value="(row.cells[column] || '-').toLowerCase()" :aria-label="`${row.cells[0]} and ${heading}`"
                    @change="write(system, row, column, $event.target.value)">
              <option v-for="term in ['-', ...table.terms]" :value="term.toLowerCase()">{{ term }}</option>
            </select>
          </td>
        </tr>
      </table>
    </template>
  </details>
</template>

<script>
// The text is what counts, and the server reads it. The tables are a way to edit its cells.
module.exports = {
  data: () => ({drafts: {}, asText: false}),
  watch: {
    systems: {
      immediate: true,
      handler(systems) {
        this.drafts = Object.fromEntries(systems.map(system => [system.layer, system.text]));
      },
    },
  },
  methods: {
    tablesOf(system) {
      const tables = [];
      (this.drafts[system.layer] || "").split("\n").forEach((text, line) => {
        const cells = text.split("#")[0].trim().replace(/^\||\|$/g, "").split("|").map(cell => cell.trim());
        const terms = system.terms[cells[0].toLowerCase()];
        if (cells.length < 2 || !/\w/.test(cells[0])) return;
        if (Array.isArray(terms)) tables.push({line, headings: cells, terms, rows: []});
        else if (tables.length) tables[tables.length - 1].rows.push({line, cells});
      });
      return tables;
    },
    write(system, row, column, term) {
      const lines = this.drafts[system.layer].split("\n");
      const cells = lines[row.line].split("|"), at = column + /^\s*\|/.test(lines[row.line]);
      cells[at] = ` ${term} `.padEnd((cells[at] || "").length);
      lines[row.line] = cells.join("|");
      this.drafts[system.layer] = lines.join("\n");
    },
  },
};
</script>
