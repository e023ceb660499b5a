// Puts a Vue app in the form's widget slot.

import { useEffect, useRef } from "react";
import { createApp, ref, watch } from "vue/dist/vue.esm-bundler.js";

/** Gives the function that makes a widget of a Vue template, in an app that `install` has set up.
 * The template binds `value`, and also sees `shared` and what the widget's own `setup` returns. */
export const vueWidgets =
  (install, shared) =>
  (template, { initial = null, toSaved, setup } = {}) => ({
    initial,
    toSaved,
    render: function VueWidget({ setValue }) {
      const slot = useRef();
      useEffect(() => {
        const value = ref(initial);
        const app = createApp({
          template,
          setup() {
            watch(value, (now) => setValue(now), { deep: true, flush: "sync" });
            return { value, ...shared, ...setup?.() };
          },
        });
        install(app);
        app.mount(slot.current);
        return () => app.unmount();
      }, []);
      return <div ref={slot} />;
    },
  });
