import Aura from "@primeuix/themes/aura";
import {
  AutoComplete,
  Button,
  CascadeSelect,
  ColorPicker,
  DatePicker,
  FloatLabel,
  Inplace,
  InputMask,
  InputNumber,
  InputOtp,
  InputText,
  Knob,
  MultiSelect,
  RadioButton,
  RadioButtonGroup,
  Rating,
  Select,
  SelectButton,
  Slider,
  ToggleSwitch,
  TreeSelect,
} from "primevue";
import PrimeVue from "primevue/config";
import { ref } from "vue";
import { mount } from "../form.jsx";
import { DEPOTS, FRUITS, GROUPS, PLACES, searchCities } from "../options.jsx";
import { isoDate, isoDateTime, isoMonth, sorted } from "../saved.jsx";
import { vueWidgets } from "../vue_widget.jsx";

// Linked, because it names an SVG font that the bundler does not load.
document.head.insertAdjacentHTML("beforeend", '<link rel="stylesheet" href="/modules/primeicons/primeicons.css">');

const COMPONENTS = {
  AutoComplete,
  Button,
  CascadeSelect,
  ColorPicker,
  DatePicker,
  FloatLabel,
  Inplace,
  InputMask,
  InputNumber,
  InputOtp,
  InputText,
  Knob,
  MultiSelect,
  RadioButton,
  RadioButtonGroup,
  Rating,
  Select,
  SelectButton,
  Slider,
  ToggleSwitch,
  TreeSelect,
};
function install(app) {
  app.use(PrimeVue, { theme: { preset: Aura } });
  for (const [name, component] of Object.entries(COMPONENTS)) app.component(name, component);
}

const groups = Object.entries(GROUPS).map(([label, names]) => ({
  label,
  items: names.map((name) => ({ label: name, value: `${label}/${name}` })),
}));
const keyed = (nodes) => nodes?.map(({ label, children }) => ({ key: label, label, children: keyed(children) }));
const widget = vueWidgets(install, { DEPOTS, FRUITS, PLACES, groups, nodes: keyed(PLACES) });

const column = (content, options) =>
  widget(`<div style="display: flex; flex-direction: column; gap: 8px; width: 320px">${content}</div>`, options);
// For a control with `input-id="field"`.
const field = (label, control, options) => column(`<label for="field">${label}</label>${control}`, options);
// For a control with `aria-labelledby="caption"`.
const captioned = (label, control, options) => column(`<span id="caption">${label}</span>${control}`, options);
const floating = (label, control, options) =>
  column(`<FloatLabel variant="on">${control}<label for="field">${label}</label></FloatLabel>`, options);
const picker = (label, props, options) =>
  field(label, `<DatePicker v-model="value" input-id="field" ${props} />`, options);

function remote() {
  const cities = ref([]);
  return { cities, search: async ({ query }) => (cities.value = await searchCities(query)) };
}

mount(
  {
    select: floating("Fruit", `<Select v-model="value" input-id="field" :options="FRUITS" fluid />`, {
      initial: "Blood orange",
    }),
    clearable: captioned(
      "Fruit",
      `<Select v-model="value" aria-labelledby="caption" :options="FRUITS" show-clear placeholder="Select a fruit" />`,
      { initial: "Pear" },
    ),
    virtual: captioned(
      "Depot",
      `<Select v-model="value" aria-labelledby="caption" :options="DEPOTS" filter :virtual-scroller-options="{ itemSize: 38 }" placeholder="Select a depot" />`,
    ),
    grouped: captioned(
      "Category",
      `<Select v-model="value" aria-labelledby="caption" :options="groups" option-label="label" option-value="value" option-group-label="label" option-group-children="items" placeholder="Select a category" />`,
    ),
    multiple: field(
      "Fruit",
      `<MultiSelect v-model="value" input-id="field" :options="FRUITS" filter :max-selected-labels="2" placeholder="Select fruit" />`,
      { initial: ["Apple", "Pear", "Plum"], toSaved: sorted },
    ),
    tags: field("Tags", `<AutoComplete v-model="value" input-id="field" multiple fluid :typeahead="false" />`, {
      initial: ["old", "canary"],
      toSaved: sorted,
    }),
    remote: field(
      "City",
      `<AutoComplete v-model="value" input-id="field" :suggestions="cities" force-selection fluid @complete="search" />`,
      { setup: remote },
    ),
    cascader: field(
      "Place",
      `<CascadeSelect v-model="value" input-id="field" :options="PLACES" option-label="label" option-value="value" option-group-label="label" :option-group-children="['children', 'children']" placeholder="Select a city" />`,
    ),
    tree_select: field(
      "Place",
      `<TreeSelect v-model="value" input-id="field" :options="nodes" placeholder="Select a place" />`,
      { toSaved: (keys) => Object.keys(keys ?? {}) },
    ),
    date: picker("Delivery date", `date-format="dd/mm/yy" show-icon fluid`, {
      initial: new Date(2026, 10, 20),
      toSaved: isoDate,
    }),
    date_time: picker("Pickup", `show-time hour-format="12" fluid`, { toSaved: isoDateTime }),
    month: picker("Billing month", `view="month" date-format="mm/yy"`, { toSaved: isoMonth }),
    date_range: picker("Stay", `selection-mode="range" :manual-input="false"`, { toSaved: isoDate }),
    slider: captioned("Volume", `<Slider v-model="value" aria-labelledby="caption" />`, { initial: 20 }),
    knob: captioned("Brightness", `<Knob v-model="value" aria-labelledby="caption" :step="5" />`, { initial: 40 }),
    rating: captioned("Quality", `<Rating v-model="value" aria-labelledby="caption" />`, { initial: 2 }),
    // The picker takes no text, so the app puts a field beside it.
    colour: field(
      "Brand colour",
      `<div style="display: flex; gap: 8px; align-items: center">
        <ColorPicker :model-value="value" @update:model-value="value = '#' + $event" />
        <InputText id="field" v-model="value" />
      </div>`,
      { initial: "#6466f1" },
    ),
    currency: field(
      "Budget",
      `<InputNumber v-model="value" input-id="field" mode="currency" currency="USD" locale="en-US" show-buttons fluid />`,
      { initial: 20 },
    ),
    switch: field("Instant delivery", `<ToggleSwitch v-model="value" input-id="field" />`, { initial: false }),
    radios: captioned(
      "Shipping",
      `<RadioButtonGroup v-model="value" name="shipping" style="gap: 16px">
        <div v-for="name in ['Standard', 'Express', 'Collect']" :key="name" style="display: flex; gap: 8px">
          <RadioButton :input-id="name" :value="name" /><label :for="name">{{ name }}</label>
        </div>
      </RadioButtonGroup>`,
      { initial: "Standard" },
    ),
    segmented: captioned(
      "Frequency",
      `<SelectButton v-model="value" aria-labelledby="caption" :options="['Daily', 'Weekly', 'Monthly']" />`,
      { initial: "Daily" },
    ),
    code: captioned("Verification code", `<InputOtp v-model="value" :length="6" integer-only />`, { initial: "" }),
    masked: field(
      "Phone",
      `<InputMask id="field" v-model="value" mask="(999) 999-9999" placeholder="(999) 999-9999" />`,
      { initial: "" },
    ),
    inline: captioned(
      "Title",
      `<Inplace>
        <template #display>{{ value || "Click to edit" }}</template>
        <template #content="{ closeCallback }">
          <InputText v-model="value" aria-labelledby="caption" autofocus />
          <Button icon="pi pi-times" aria-label="Close" text severity="danger" @click="closeCallback" />
        </template>
      </Inplace>`,
      { initial: "Spring order" },
    ),
  },
  {
    popups: `:is(.p-select-overlay, .p-multiselect-overlay, .p-autocomplete-overlay, .p-cascadeselect-overlay,
      .p-treeselect-overlay, .p-datepicker-panel, .p-colorpicker-panel):not([class*=-leave-])`,
  },
);
