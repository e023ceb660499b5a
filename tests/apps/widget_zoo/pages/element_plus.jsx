import { Search } from "@element-plus/icons-vue";
import ElementPlus from "element-plus";
import "element-plus/dist/index.css";
import { ref } from "vue";
import { mount } from "../form.jsx";
import { DEPOTS, FRUITS, GROUPS, labelled, PLACES, searchCities } from "../options.jsx";
import { isoDate, isoDateTime, isoMonth, isoTime, sorted } from "../saved.jsx";
import { vueWidgets } from "../vue_widget.jsx";

const widget = vueWidgets((app) => app.use(ElementPlus), { FRUITS, GROUPS, PLACES, Search, depots: labelled(DEPOTS) });
const field = (label, control, options) =>
  widget(`<el-form-item label="${label}" label-width="140px">${control}</el-form-item>`, options);
const select = (label, props, options) =>
  field(
    label,
    `<el-select v-model="value" ${props}>
      <el-option v-for="name in FRUITS" :key="name" :label="name" :value="name" />
    </el-select>`,
    options,
  );
const picker = (label, props, options) => field(label, `<el-date-picker v-model="value" ${props} />`, options);

function remote() {
  const cities = ref([]);
  const loading = ref(false);
  async function search(typed) {
    loading.value = true;
    cities.value = await searchCities(typed);
    loading.value = false;
  }
  return { cities, loading, search };
}
const suggest = (typed, show) => void searchCities(typed).then((cities) => show(labelled(cities)));

mount(
  {
    select: select("Fruit", `placeholder="Select"`, { initial: "Blood orange" }),
    clearable: select("Fruit", "filterable clearable", { initial: "Pear" }),
    remote: field(
      "City",
      `<el-select v-model="value" filterable remote :remote-method="search" :loading="loading" placeholder="Enter a keyword">
        <el-option v-for="city in cities" :key="city" :label="city" :value="city" />
      </el-select>`,
      { setup: remote },
    ),
    virtual: field("Depot", `<el-select-v2 v-model="value" :options="depots" filterable />`),
    grouped: field(
      "Category",
      `<el-select v-model="value">
        <el-option-group v-for="(names, group) in GROUPS" :key="group" :label="group">
          <el-option v-for="name in names" :key="name" :label="name" :value="group + '/' + name" />
        </el-option-group>
      </el-select>`,
    ),
    multiple: select("Fruit", "multiple collapse-tags collapse-tags-tooltip", {
      initial: ["Apple", "Pear"],
      toSaved: sorted,
    }),
    tags: field("Tags", `<el-input-tag v-model="value" placeholder="Add a tag" />`, {
      initial: ["old", "canary"],
      toSaved: (tags) => sorted(tags ?? []),
    }),
    autocomplete: field(
      "City",
      `<el-autocomplete v-model="value" :fetch-suggestions="suggest" :prefix-icon="Search" clearable />`,
      { initial: "", setup: () => ({ suggest }) },
    ),
    cascader: field("Place", `<el-cascader v-model="value" :options="PLACES" />`, {
      initial: ["Africa", "Kenya", "Nairobi"],
    }),
    tree_select: field("Place", `<el-tree-select v-model="value" :data="PLACES" />`),
    date: picker("Delivery date", `type="date" placeholder="Pick a day"`, { toSaved: isoDate }),
    date_read_only: picker("Delivery date", `type="date" format="DD/MM/YYYY" :editable="false"`, {
      initial: new Date(2026, 10, 20),
      toSaved: isoDate,
    }),
    date_time: picker("Pickup", `type="datetime" placeholder="Select date and time"`, { toSaved: isoDateTime }),
    month: picker("Billing month", `type="month" placeholder="Pick a month"`, { toSaved: isoMonth }),
    date_range: picker(
      "Stay",
      `type="daterange" range-separator="To" start-placeholder="Start date" end-placeholder="End date"`,
      { toSaved: isoDate },
    ),
    time: field("Opens at", `<el-time-picker v-model="value" format="HH:mm" placeholder="Pick a time" />`, {
      toSaved: isoTime,
    }),
    range_slider: field("Price", `<el-slider v-model="value" range :step="5" />`, { initial: [10, 40] }),
    rating: field("Quality", `<el-rate v-model="value" />`, { initial: 2 }),
    colour: field("Brand colour", `<el-color-picker v-model="value" />`, {
      initial: "#409EFF",
      toSaved: (colour) => colour?.toLowerCase(),
    }),
    number: field("Quantity", `<el-input-number v-model="value" :min="1" :max="50" />`, { initial: 1 }),
    switch: field("Instant delivery", `<el-switch v-model="value" />`, { initial: false }),
    checkboxes: field(
      "Extras",
      `<el-checkbox-group v-model="value">
        <el-checkbox v-for="name in ['Gift wrap', 'Insurance', 'Tracking']" :key="name" :label="name" :value="name" />
      </el-checkbox-group>`,
      { initial: ["Insurance"], toSaved: sorted },
    ),
    segmented: field("Frequency", `<el-segmented v-model="value" :options="['Daily', 'Weekly', 'Monthly']" />`, {
      initial: "Daily",
    }),
    code: field("Verification code", `<el-input-otp v-model="value" />`, { initial: "" }),
  },
  { popups: ".el-popper:not(.is-dark, [class*=-leave-])" },
);
