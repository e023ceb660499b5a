import "../process_env.jsx";
import "@mdi/font/css/materialdesignicons.css";
import "vuetify/styles";
import { ref, watch } from "vue";
import { createVuetify } from "vuetify";
import * as components from "vuetify/components";
import * as directives from "vuetify/directives";
import { mount } from "../form.jsx";
import { DEPOTS, FRUITS, GROUPS, PLACES, searchCities } from "../options.jsx";
import { isoDate, sorted } from "../saved.jsx";
import { vueWidgets } from "../vue_widget.jsx";

// The app is one row of the form, so it does not fill the window.
document.head.insertAdjacentHTML("beforeend", "<style>.v-application__wrap { min-height: 0 }</style>");

const groups = Object.entries(GROUPS).flatMap(([group, names]) => [
  { type: "subheader", title: group },
  ...names.map((title) => ({ title, value: `${group}/${title}` })),
]);
const widget = vueWidgets((app) => app.use(createVuetify({ components, directives })), {
  DEPOTS,
  FRUITS,
  PLACES,
  groups,
});
const field = (template, options) => widget(`<v-app>${template}</v-app>`, options);
const captioned = (label, control, options) =>
  field(`<div><v-label class="d-block mb-2">${label}</v-label>${control}</div>`, options);

function remote() {
  const typed = ref("");
  const cities = ref([]);
  const loading = ref(false);
  let timer;
  watch(typed, (text) => {
    clearTimeout(timer);
    loading.value = true;
    timer = setTimeout(async () => {
      cities.value = await searchCities(text);
      loading.value = false;
    }, 300);
  });
  return { typed, cities, loading };
}

mount(
  {
    select: field(`<v-select v-model="value" label="Fruit" :items="FRUITS" />`, { initial: "Blood orange" }),
    clearable: field(`<v-select v-model="value" label="Fruit" :items="FRUITS" clearable variant="outlined" />`, {
      initial: "Pear",
    }),
    virtual: field(`<v-select v-model="value" label="Depot" :items="DEPOTS.slice(0, 300)" />`),
    grouped: field(`<v-select v-model="value" label="Category" :items="groups" />`),
    searchable: field(`<v-autocomplete v-model="value" label="Fruit" :items="FRUITS" />`, { initial: "Plum" }),
    remote: field(
      `<v-autocomplete v-model="value" v-model:search="typed" label="City" :items="cities" :loading="loading" no-filter hide-no-data />`,
      { setup: remote },
    ),
    multiple: field(`<v-select v-model="value" label="Fruit" :items="FRUITS" multiple chips />`, {
      initial: ["Apple", "Pear"],
      toSaved: sorted,
    }),
    tags: field(`<v-combobox v-model="value" label="Tags" :items="FRUITS" multiple chips closable-chips />`, {
      initial: ["Apple", "canary"],
      toSaved: sorted,
    }),
    tree: captioned(
      "Place",
      `<v-treeview v-model:selected="value" :items="PLACES" item-title="label" item-value="value" select-strategy="classic" selectable />`,
      { initial: [], toSaved: sorted },
    ),
    date: field(`<v-date-input v-model="value" label="Delivery date" />`, { toSaved: isoDate }),
    // The app holds every day of the range.
    date_range: field(`<v-date-input v-model="value" label="Stay" multiple="range" />`, {
      toSaved: (days) => (days?.length ? isoDate([days[0], days.at(-1)]) : null),
    }),
    calendar: field(`<v-date-picker v-model="value" title="Delivery date" />`, {
      initial: new Date(2026, 10, 20),
      toSaved: isoDate,
    }),
    time: field(`<v-time-input v-model="value" label="Opens at" format="24hr" />`),
    slider: field(`<v-slider v-model="value" label="Volume" :step="1" thumb-label />`, { initial: 20 }),
    range_slider: field(`<v-range-slider v-model="value" label="Price" :max="500" :step="10" />`, {
      initial: [100, 200],
    }),
    rating: captioned("Quality", `<v-rating v-model="value" hover half-increments />`, { initial: 2 }),
    colour: field(`<v-color-input v-model="value" label="Brand colour" color-pip />`, {
      initial: "#FF5722",
      toSaved: (colour) => colour?.toLowerCase(),
    }),
    number: field(`<v-number-input v-model="value" label="Quantity" :min="1" :max="50" control-variant="split" />`, {
      initial: 1,
    }),
    switch: field(`<v-switch v-model="value" label="Instant delivery" color="primary" />`, { initial: true }),
    radios: field(
      `<v-radio-group v-model="value" label="Shipping">
        <v-radio v-for="name in ['Standard', 'Express', 'Collect']" :key="name" :label="name" :value="name" />
      </v-radio-group>`,
      { initial: "Standard" },
    ),
    toggle: captioned(
      "Frequency",
      `<v-btn-toggle v-model="value" color="primary" mandatory border divided>
        <v-btn v-for="name in ['Daily', 'Weekly', 'Monthly']" :key="name" :value="name">{{ name }}</v-btn>
      </v-btn-toggle>`,
      { initial: "Daily" },
    ),
    chips: captioned(
      "Extras",
      `<v-chip-group v-model="value" column multiple>
        <v-chip v-for="name in ['Gift wrap', 'Insurance', 'Tracking']" :key="name" :text="name" :value="name" variant="outlined" filter />
      </v-chip-group>`,
      { initial: ["Insurance"], toSaved: sorted },
    ),
    code: captioned("Verification code", `<v-otp-input v-model="value" />`, { initial: "" }),
    masked: field(`<v-mask-input v-model="value" label="Phone" mask="(###) ###-####" />`, { initial: "" }),
  },
  { popups: ".v-menu.v-overlay--active > .v-overlay__content" },
);
