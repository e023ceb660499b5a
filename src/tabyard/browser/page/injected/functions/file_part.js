// Decodes one piece of a file that is uploaded to a remote browser. set_files.js joins the pieces.
(/** @type {string} */ base64) => {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
};
