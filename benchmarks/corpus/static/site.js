// The generated pages' own script: the shop's content, the ticker, and the frames that come after the load event.

const FRAME_DELAY_MS = 500;
const FRAME_INTERVAL_MS = 20;
const TICKER_MS = 2000;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const fetchJson = async (url) => (await fetch(url)).json();

function productCard({ name, photo, price }) {
  return element(
    "div",
    { className: "card" },
    element("img", { src: photo, width: 400, height: 260, alt: "" }),
    element("h3", {}, element("a", { href: "/product" }, name)),
    element("p", {}, price),
    element("button", {}, "Add to basket"),
  );
}

async function drawProducts(root) {
  const { heading, products, reviews } = await fetchJson(root.dataset.products);
  root.append(
    element("h1", {}, heading),
    element("div", { className: "cards" }, ...products.map(productCard)),
    ...reviews.map((review) => element("blockquote", {}, review)),
  );
}

async function updateTicker() {
  const items = await fetchJson("/api/ticker");
  const first = Math.floor(performance.now() / TICKER_MS) % items.length;
  document.querySelector(".ticker p").textContent = [...items.slice(first), ...items.slice(0, first)].join(" | ");
}

function updateClock() {
  document.querySelector("time").textContent = `Updated ${Math.round(performance.now() / 1000)} s ago`;
}

/** Frames fill the page's slots. The rest are hidden, like those that match cookies between advertisers. */
function addFrames() {
  const slots = document.querySelectorAll(".ad");
  JSON.parse(document.getElementById("frames").textContent).forEach((src, number) => {
    const frame = element("iframe", { src, title: "Advertisement", hidden: number >= slots.length });
    setTimeout(() => (slots[number] ?? document.body).append(frame), FRAME_DELAY_MS + number * FRAME_INTERVAL_MS);
  });
}

addEventListener("load", addFrames);
addEventListener("message", ({ source }) => {
  const frame = [...document.querySelectorAll("iframe")].find((each) => each.contentWindow === source);
  frame?.toggleAttribute("data-loaded", true);
});
document.querySelectorAll("[data-products]").forEach(drawProducts);
updateTicker();
setInterval(updateTicker, TICKER_MS);
updateClock();
setInterval(updateClock, 1000);
