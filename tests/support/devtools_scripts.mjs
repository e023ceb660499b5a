// Ordinary scripts for a hosted browser. Usage: LIBRARY ENDPOINT TOKEN PAGE [stay]. It prints what it saw, as JSON.
// With `stay`, Puppeteer then prints its browser's command line, and keeps the connection open.

const [library, endpoint, token, url, stays] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${token}` };

async function withPlaywright() {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.connectOverCDP(endpoint, { headers });
  const context = await browser.newContext({ viewport: { width: 400, height: 300 } });
  const page = await context.newPage();
  await page.route("**/price", (route) => route.fulfill({ body: "42" }));
  await page.goto(url);
  const picture = await page.screenshot();
  await page.frameLocator("iframe").getByRole("button").click();
  const other = await (await browser.newContext()).newPage();
  return { browser, page, other, picture };
}

async function withPuppeteer() {
  const { default: puppeteer } = await import("puppeteer-core");
  const defaultViewport = { width: 400, height: 300 };
  const browser = await puppeteer.connect({ browserWSEndpoint: endpoint, headers, defaultViewport });
  const page = await (await browser.createBrowserContext()).newPage();
  await page.setRequestInterception(true);
  page.on("request", (request) =>
    request.url().endsWith("/price") ? request.respond({ body: "42" }) : request.continue(),
  );
  await page.goto(url);
  const frame = await page.waitForFrame((each) => each.url().includes("localhost"));
  // Input reaches a frame of another site only once the browser has drawn it.
  await frame.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  const picture = Buffer.from(await page.screenshot());
  await frame.locator("button").click();
  const other = await (await browser.createBrowserContext()).newPage();
  return { browser, page, other, picture };
}

const { browser, page, other, picture } = await { playwright: withPlaywright, puppeteer: withPuppeteer }[library]();
const price = await page.evaluate(() => fetch("/price").then((response) => response.text()));
await page.evaluate(() => (document.cookie = "own=1"));
await other.goto(url);
const cookies = await Promise.all([page, other].map((each) => each.evaluate(() => document.cookie)));
console.log(JSON.stringify({ price, cookies, picture: picture.toString("base64") }));
if (stays) {
  const browserSession = await browser.target().createCDPSession();
  console.log((await browserSession.send("SystemInfo.getInfo")).commandLine);
} else {
  await browser.close();
}
