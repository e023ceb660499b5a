// An advertisement's frame. Its last request tells the server that it has loaded.

addEventListener("load", async () => {
  const response = await fetch(`/impression${location.search}`);
  await response.json();
  parent.postMessage("loaded", "*");
});
