async (payload) => {
  // As modules, so that they leave nothing behind in the page.
  const load = (source, needed) => {
    const exports = {};
    new Function("exports", "module", "require", source)(exports, { exports }, () => needed);
    return exports;
  };
  const vega = load(payload.vega);
  const { spec } = load(payload.vegaLite, vega).compile(payload.spec);
  return new vega.View(vega.parse(spec), { renderer: "none" }).toSVG();
};
