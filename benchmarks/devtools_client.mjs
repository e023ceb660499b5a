// Times one library with a browser that it launches, and with one from /cdp. devtools.py gives it its job on stdin.

import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

const job = JSON.parse(readFileSync(0, "utf-8"));
const headers = { Authorization: `Bearer ${job.token}` };
const endpoint = `${job.origin.replace("http", "ws")}/cdp`;
const executablePath = job.executable;
// Playwright turns Chromium's sandbox off by itself. Under root, Puppeteer must be told to.
const args = process.getuid() === 0 ? ["--no-sandbox"] : [];
const ways = {
  Playwright: {
    direct: () => chromium.launch({ executablePath }),
    served: () => chromium.connectOverCDP(endpoint, { headers }),
  },
  Puppeteer: {
    direct: () => puppeteer.launch({ executablePath, args, headless: "shell" }),
    served: () => puppeteer.connect({ browserWSEndpoint: endpoint, headers }),
  },
}[job.library];
const times = { direct: { start: [], click: [] }, served: { start: [], click: [] } };

const inTurn = (round) => (round % 2 ? ["direct", "served"] : ["served", "direct"]);

async function start(way) {
  const began = performance.now();
  const browser = await ways[way]();
  const page = await browser.newPage();
  await page.goto(job.url);
  const ms = performance.now() - began;
  if (way === "served") await untilNextBrowserIsReady();
  return { browser, page, ms };
}

/** Or its start would fall into the next measurement. The three are MCP's, the one in use and the spare. */
async function untilNextBrowserIsReady() {
  const ends = Date.now() + 60_000;
  while (Date.now() < ends) {
    // The figure is renewed twice a second, and must not be the last round's.
    await pause(600);
    const metrics = await (await fetch(`${job.origin}/metrics`, { headers })).text();
    if (metrics.includes('tabyard_browsers{state="ready"} 3')) return;
  }
  throw new Error("The server started no spare browser.");
}

for (let round = 0; round < job.starts; round++) {
  for (const way of inTurn(round)) {
    const { browser, ms } = await start(way);
    times[way].start.push(ms);
    await browser.close();
    // The server ends its browser after the client has gone.
    await pause(300);
  }
}

const open = { direct: await start("direct"), served: await start("served") };
for (let round = 0; round < job.clicks; round++) {
  for (const way of inTurn(round)) {
    const began = performance.now();
    await open[way].page.click("button");
    times[way].click.push(performance.now() - began);
  }
}
for (const { browser, page } of Object.values(open)) {
  const counted = await page.evaluate(() => Number(document.querySelector("button").textContent));
  if (counted !== job.clicks) throw new Error(`The page counted ${counted} clicks of ${job.clicks}.`);
  await browser.close();
}
console.log(JSON.stringify(times));
